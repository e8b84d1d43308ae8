//go:build !defective

package main

// keepAliveFailed only forgets the session. The handler stops by itself once its callback has failed.
func (c *sessionCache) keepAliveFailed(l *login) { c.current.CompareAndSwap(l, nil) }
