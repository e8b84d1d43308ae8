say() {
  printf '%s\n' "$1" >&2
}

stop() {
  say "stopped: $1"
  exit 1
}

# expect WHAT VALUE COMMAND...: stops unless the command prints the value.
expect() {
  what=$1 value=$2
  shift 2
  actual=$("$@") || stop "cannot read $what"
  [ "$actual" = "$value" ] || stop "the site no longer matches the evidence: $what differs"
}

# allowed WHAT COMMAND...: stops unless the command, a dry run or an access review, succeeds.
allowed() {
  what=$1
  shift
  "$@" >/dev/null || stop "nothing was changed, because the site does not let this user $what"
}

# only_if TEXT CLAIM: stops unless the claim holds. A claim returns 1 if it is false, and 2 if it cannot be read.
only_if() {
  if "$2"; then return; elif [ $? -ne 1 ]; then stop "cannot tell whether $1"; fi
  stop "the site no longer matches the evidence: it is not so that $1"
}

# replaced_meanwhile CHOICE: exits with $complaint, unless the choice no longer names the Machine $it.
# Its health check may act at any moment.
replaced_meanwhile() {
  still=$("$1") && [ "$still" != "$it" ] || { say "$complaint"; exit 1; }
  say "going on, because Machine $it has been replaced meanwhile"
}

# pending TEXT CLAIM...: prints the first of the claims that does not hold.
pending() {
  while [ $# -gt 0 ]; do
    "$2" || { printf '%s\n' "$1" && return; }
    shift 2
  done
}

# unrecovered TEXT CLAIM...: stops if the claims all hold.
unrecovered() {
  [ -n "$(pending "$@")" ] || stop 'the site no longer matches the evidence: it has recovered'
}

# await SECONDS TEXT CLAIM...: waits until the claims all hold.
await() {
  limit=${VERIFY_SECONDS:-$1} began=$(date +%s) pause=2 shown=
  shift
  while unmet=$(pending "$@") && [ -n "$unmet" ]; do
    [ "$unmet" = "$shown" ] || say "waiting: until $unmet"
    shown=$unmet
    [ $(($(date +%s) - began)) -lt "$limit" ] || stop "no recovery within $limit seconds"
    sleep "$pause"
    pause=$((pause < 10 ? pause + 1 : 10))
  done
}

# save NAME COMMAND...: keeps the command's output in a new private file.
save() {
  file=${BACKUP_DIR:-.}/$(date +%Y%m%dT%H%M%S)-$$-$1
  shift
  (umask 077 && mkdir -p "${BACKUP_DIR:-.}" && "$@" >"$file")
  say "saved $file"
}

# rows KUBECONFIG RESOURCE SCOPE SELECTOR COLUMN...: prints a line for each object. A kind that is not served has none.
rows() {
  config=$1 resource=$2 scope=$3 selector=$4
  shift 4
  set -- kubectl --kubeconfig "$config" get "$resource" "$scope" "--field-selector=$selector" -o "$(columns items "$@")"
  if found=$("$@" 2>/dev/null); then
    printf %s "$found" | tr '\n\036' ' \n'
  else
    error=$("$@" 2>&1 >/dev/null)
    contains "$error" "doesn't have a resource type" || { say "$error" && false; }
  fi
}

# vm_rows COLUMN...: prints a line for each VM of every datacenter.
vm_rows() {
  vms=$(govc object.collect -json -type m / name config.uuid config.hardware.device runtime.powerState runtime.connectionState) || return
  contains "$vms" '"changeSet"' || stop 'govc shows no VM, or is older than v0.32'
  found=$(from_json "[$(printf '%s\n' "$vms" | sed '2,$s/^{/,{/')]" "$(columns json "$@")") || return
  printf %s "$found" | tr '\n\036' ' \n'
}

# from_json JSON FORMAT: has kubectl print a part of the JSON, which the format finds under .json. It calls no server.
from_json() {
  printf '{"apiVersion":"v1","kind":"JSON","metadata":{"name":"json"},"json":%s}' "$1" |
    kubectl --kubeconfig /dev/null label --local -f - read=yes -o "$2"
}

# privileged VM PRIVILEGE: succeeds if one of the account's roles on the VM has the privilege.
privileged() {
  held=$(govc object.collect -s "$1" effectiveRole) && roles=$(govc role.ls -json) || return
  for role in $(printf %s "$held" | tr , ' '); do
    contains " $(from_json "$roles" "jsonpath={.json[?(@.roleId==$role)].privilege[*]}") " " $2 " && return
  done
  false
}

# columns LIST COLUMN...: prints kubectl's output format for rows.
columns() {
  printf 'jsonpath={range .%s[*]}' "$1"
  shift
  for column; do
    # Any of these may name an object's Cluster.
    [ "$column" != cluster ] || column='{.metadata.labels.cluster\.x-k8s\.io/cluster-name} {.metadata.labels.capv\.vmware\.com/cluster\.name}
      {.metadata.labels.capw\.vmware\.com/cluster\.name} {.metadata.ownerReferences[?(@.kind=="Cluster")].name}'
    printf '%s{"\\037"}' "$column"
  done
  printf '%s' '.{"\036"}{end}'
}

# in_cluster COLUMN NAME: succeeds if the object is that Cluster's, or no Cluster's.
in_cluster() {
  for first in $1 "$2"; do break; done
  [ "$first" = "$2" ]
}

# items COLUMN: prints a row for each item of a list in a column.
items() {
  printf %s "$1" | tr '\034\035' '\n\037'
}

# nth INDEX COLUMN: prints an element of a list in a column, if it has so many.
nth() {
  printf %s "$2" | tr '\031' '\n' | sed -n "$(($1 + 1))p"
}

# each ROWS FUNCTION VARIABLE...: calls the function for each row, with its columns in the variables.
each() {
  all=$1 call=$2 separator=$(printf '\037')
  shift 2
  [ -z "$all" ] || printf '%s\n' "$all" | while IFS=$separator read -r "$@" _; do "$call" || true; done
}

# count ROWS FUNCTION VARIABLE...: prints for how many rows the function prints a line.
count() {
  each "$@" | grep -c '' || true
}

contains() {
  case $1 in *"$2"*) ;; *) false ;; esac
}

startsWith() {
  case $1 in "$2"*) ;; *) false ;; esac
}

endsWith() {
  case $1 in *"$2") ;; *) false ;; esac
}

lower() {
  printf %s "$1" | LC_ALL=C tr '[:upper:]' '[:lower:]'
}

# kubelet_arg JSON NAME: prints an argument's value, from Cluster API's map or list of them.
kubelet_arg() {
  printf '%s\n' "$1" | sed -n -e 's/","value":"/":"/g' -e 's/.*"'"$2"'":"\([^"]*\)".*/\1/p'
}

# since TIME: prints the seconds since a time in RFC 3339 and UTC, or 0 if there is none.
since() {
  case $1 in
    '' | *[!0-9TZ:.-]*) echo 0 ;;
    *) echo $(($(seconds "$(date -u +%Y-%m-%dT%H:%M:%SZ)") - $(seconds "$1"))) ;;
  esac
}

seconds() {
  IFS='-T:.Z'
  set -- $1
  year=$(($1 - (${2#0} < 3)))
  days=$((365 * year + year / 4 - year / 100 + year / 400 + (153 * ((${2#0} + 9) % 12) + 2) / 5 + ${3#0}))
  echo $((((days * 24 + ${4#0}) * 60 + ${5#0}) * 60 + ${6#0}))
}

# govc_field LABEL COMMAND...: prints one field of govc's output.
govc_field() {
  label=$1
  shift
  output=$("$@") || return
  printf '%s\n' "$output" | sed -n "s/^ *$label: *//p"
}

# lines_ending TEXT COMMAND...: prints how many lines of the command's output end with the text.
lines_ending() {
  text=$1
  shift
  output=$("$@") || return
  printf '%s\n' "$output" | while IFS= read -r line; do endsWith "$line" "$text" && echo; done | grep -c '' || true
}

# no_policy LIBRARY: stops if the library has a security policy.
no_policy() {
  library=$(govc library.ls -json "$1") || stop 'cannot read the library'
  ! contains "$library" '"security_policy_id"' ||
    stop "the library has a security policy, and govc leaves out an appliance's certificate: use vrepro fix --apply, or the vSphere Client"
}
