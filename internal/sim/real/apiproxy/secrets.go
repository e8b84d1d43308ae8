package apiproxy

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
)

// Secrets edits those that a process creates, replaces or gets by name.
type Secrets interface {
	Store(*corev1.Secret)
	Show(*corev1.Secret)
}

// editSecret leaves any other JSON document as it is.
func editSecret(document []byte, edit func(*corev1.Secret)) []byte {
	var secret corev1.Secret
	if json.Unmarshal(document, &secret) != nil || secret.Kind != "Secret" {
		return document
	}
	edit(&secret)
	edited, _ := json.Marshal(secret) // It was JSON.
	return append(edited, '\n')
}
