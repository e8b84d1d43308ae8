//go:build defective

package main

import "context"

// keepAliveFailed is the defect. It runs in the keep-alive callback, so its logout waits for itself. The next
// logout waits behind it, with the cache's lock held.
func (c *sessionCache) keepAliveFailed(l *login) { c.logOut(context.Background(), l) }
