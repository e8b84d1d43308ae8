# attachments_pending KUBECONFIG NAME...: prints the VolumeAttachments that fail.
attachments_pending() {
  config=$1
  shift
  for name; do
    kubectl --kubeconfig "$config" get "volumeattachments.storage.k8s.io/$name" --ignore-not-found -o go-template='
      {{- if or (and .metadata.deletionTimestamp .status.detachError)
                (and (not .metadata.deletionTimestamp) (not .status.attached) .status.attachError) -}}
        {{printf "%s still fails\n" .metadata.name}}
      {{- end}}' || return
  done
}
