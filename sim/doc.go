// Package sim runs worlds: real API servers, a simulated vCenter, and fakes of the controllers between them, all
// on a virtual clock.
//
// A [Pool] owns the API servers, and hands out a healthy [World] of any shape. Nothing happens in a world until
// its clock is advanced, and one seed always gives one timeline.
package sim
