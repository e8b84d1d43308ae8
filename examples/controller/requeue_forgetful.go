//go:build forgetful

package main

// addressPoll is the defect. Nothing announces a guest's address, and zero asks for no other look.
const addressPoll = 0
