//go:build !forgetful

package main

import "time"

// addressPoll is how soon a booting VM is looked at again.
const addressPoll = 15 * time.Second
