# The build that logs out inside its keep-alive callback.
formatVersion: 1
component: capv
checkout: .
tags: [defective]
