# expect_no_policy LIBRARY: stops if the library has a security policy.
expect_no_policy() {
  policy=$(mentions '"security_policy_id"' govc library.ls -json "$1") || stop 'cannot read the library'
  [ -z "$policy" ] || stop "the library has a security policy, and govc leaves out an appliance's certificate: use vrepro fix --apply, or the vSphere Client"
}
