// Package capi holds the three controller managers of Cluster API.
package capi
