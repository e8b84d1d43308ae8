# The build that forgets to look again for a VM's address.
formatVersion: 1
component: capv
checkout: .
tags: [forgetful]
