// Package dice makes the simulation's random choices, all from one seed.
package dice

import (
	"math"
	"math/rand/v2"
	"time"
)

// Dice is a seeded source of choices.
type Dice struct{ *rand.Rand }

// New returns the Dice of a seed.
func New(seed uint64) Dice { return Dice{rand.New(rand.NewPCG(seed, 0x61746f6c6c))} }

// Chance is true with probability p.
func (d Dice) Chance(p float64) bool { return p > 0 && d.Float64() < p }

// Between returns a number from least to most, both included.
func (d Dice) Between(least, most int) int { return least + d.IntN(most-least+1) }

// Delay returns a duration from least to most, in which every order of magnitude is as likely as any other.
func (d Dice) Delay(least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), d.Float64()))
}

// Pick returns one of the choices, or the zero value if there are none.
func Pick[T any](d Dice, choices ...T) (choice T) {
	if len(choices) == 0 {
		return choice
	}
	return choices[d.IntN(len(choices))]
}
