// This file is added to package net/http.

package http

// AroundRoundTrip stands around every request of every Transport.
var AroundRoundTrip = func(r *Request, send func(*Request) (*Response, error)) (*Response, error) { return send(r) }
