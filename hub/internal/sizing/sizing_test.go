package sizing

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

func buffered(replicas int32, b atoll.Buffer) *atoll.PoolSpec {
	return &atoll.PoolSpec{Replicas: &replicas, MaxReplicas: ptr.To[int32](500), Buffer: &b}
}

func TestSize(t *testing.T) {
	usual := atoll.Buffer{Min: 10, Max: ptr.To[int32](30), Percent: 25}
	for name, tc := range map[string]struct {
		spec             *atoll.PoolSpec
		claimed, waiting int64
		want             int32
	}{
		"without a buffer demand is ignored": {&atoll.PoolSpec{Replicas: ptr.To[int32](5)}, 9, 9, 5},
		"replicas is the floor":              {buffered(20, usual), 3, 0, 20},
		"min on top of claimed and waiting":  {buffered(20, usual), 15, 4, 29},
		"percent is rounded up":              {buffered(20, usual), 41, 0, 52},
		"max caps the buffer":                {buffered(20, usual), 400, 0, 430},
		"maxReplicas caps the size":          {buffered(20, usual), 400, 900, 500},
		"to zero":                            {buffered(0, atoll.Buffer{}), 0, 0, 0},
		"cold for a waiting Claim":           {buffered(0, atoll.Buffer{}), 0, 3, 3},
	} {
		t.Run(name, func(t *testing.T) {
			if got, _, _ := Size(tc.spec, tc.claimed, tc.waiting, nil, time.Unix(0, 0)); got != tc.want {
				t.Errorf("got %d, want %d", got, tc.want)
			}
		})
	}
}

func TestEachPeakHoldsForTheDelayAfterItEnds(t *testing.T) {
	history := Resume(9)
	var sizes []int32
	for _, at := range [][2]int64{{0, 5}, {30, 2}, {59, 2}, {60, 2}, {89, 2}, {90, 2}, {91, 7}} {
		var size int32
		size, history, _ = Size(buffered(0, atoll.Buffer{}), at[1], 0, history, time.Unix(at[0], 0))
		sizes = append(sizes, size)
	}
	if diff := cmp.Diff([]int32{9, 9, 9, 5, 5, 2, 7}, sizes); diff != "" {
		t.Error(diff)
	}
}
