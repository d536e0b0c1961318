package main

import "testing"

func TestEveryMutantStillFindsItsSafeguard(t *testing.T) {
	for _, m := range mutants {
		if _, err := overlay("../..", t.TempDir(), []mutant{m}, `""`); err != nil {
			t.Error(err)
		}
	}
}
