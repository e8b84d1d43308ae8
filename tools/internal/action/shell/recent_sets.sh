# recent_sets NAMESPACE CLUSTER SECONDS: prints the MachineSets that are no older than that.
recent_sets() {
  rows=$(columns machinesets.cluster.x-k8s.io "$1" "cluster.x-k8s.io/cluster-name=$2" N:.metadata.name,C:.metadata.creationTimestamp) || return
  printf '%s\n' "$rows" | awk -v now="$(date -u +%Y-%m-%dT%H:%M:%SZ)" -v limit="$3" '
    function seconds(stamp, t, year, days) {
      split(stamp, t, /[-T:Z]/)
      year = t[1] - (t[2] + 0 < 3)
      days = 365 * year + int(year / 4) - int(year / 100) + int(year / 400) + int((153 * ((t[2] + 9) % 12) + 2) / 5) + t[3]
      return ((days * 24 + t[4]) * 60 + t[5]) * 60 + t[6]
    }
    NF && seconds(now) - seconds($2) <= limit + 0 { print $1 }'
}
