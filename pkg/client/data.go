package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// SetData replaces the Claim's data, which nil removes. It returns once the change is stored, and the files in the pods follow.
// If they cannot, the Claim's condition DataDelivered says why.
func (c *Claim) SetData(ctx context.Context, data *atoll.ClaimData) error {
	type operation[T types.UID | *atoll.ClaimData] struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value T      `json:"value"`
	}
	// The test keeps the change off a later Claim of the same name.
	test, testErr := json.Marshal(operation[types.UID]{"test", "/metadata/uid", c.uid})
	add, addErr := json.Marshal(operation[*atoll.ClaimData]{"add", "/spec/data", data})
	if err := errors.Join(testErr, addErr); err != nil {
		return err
	}
	patched, err := c.client.claims.Patch(ctx, c.name, types.JSONPatchType, fmt.Appendf(nil, "[%s,%s]", test, add), metav1.PatchOptions{})
	if err != nil {
		if _, _, readErr := c.read(ctx); errors.Is(readErr, ErrReleased) {
			return readErr
		}
		return fmt.Errorf("set the data of Claim %s: %w", c.name, err)
	}
	c.remember(patched)
	return nil
}
