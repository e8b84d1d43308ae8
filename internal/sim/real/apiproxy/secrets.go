package apiproxy

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// Secrets edits those that a process creates, replaces or gets by name.
type Secrets interface {
	Store(*corev1.Secret)
	Show(*corev1.Secret)
}

// editSecret returns a Secret in JSON or protobuf as edited JSON, and reports whether the document was one.
func editSecret(document []byte, edit func(*corev1.Secret)) ([]byte, bool) {
	decoded, _, _ := scheme.Codecs.UniversalDeserializer().Decode(document, nil, nil)
	secret, ok := decoded.(*corev1.Secret)
	if !ok {
		return document, false
	}
	edit(secret)
	secret.APIVersion, secret.Kind = "v1", "Secret"
	edited, _ := json.Marshal(secret) // Its fields are all plain.
	return append(edited, '\n'), true
}
