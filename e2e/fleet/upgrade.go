package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// upgradedFile is a cluster's own file that holds the path of its atoll, once Upgrade has changed that.
const upgradedFile = "atoll-path"

// Upgrade moves one cluster to another atoll binary, as its administrator would: first that binary's CRDs and RBAC, then
// the process of the hub or the agent. It returns when the new process is ready. From then on Start and Atoll use that
// binary for the cluster.
func (f *Fleet) Upgrade(ctx context.Context, cluster, atoll string) error {
	atoll, err := findAtoll(atoll)
	if err := errors.Join(err, f.checkCluster(cluster)); err != nil {
		return err
	}
	if err := os.WriteFile(f.private(cluster, upgradedFile), []byte(atoll), 0o600); err != nil {
		return fmt.Errorf("record the atoll of %s: %w", cluster, err)
	}
	for _, step := range []func(context.Context, string) error{
		f.applyManifests, f.Stop, func(ctx context.Context, cluster string) error { return f.Start(ctx, cluster) }, f.waitServing,
	} {
		if err := step(ctx, cluster); err != nil {
			return fmt.Errorf("upgrade %s: %w", cluster, err)
		}
	}
	return nil
}

// atollOf returns the path of the atoll that a cluster runs. Any other name gets the one in Options.
func (f *Fleet) atollOf(cluster string) (string, error) {
	upgraded, err := os.ReadFile(f.private(cluster, upgradedFile))
	if errors.Is(err, os.ErrNotExist) {
		return findAtoll(f.state.Options.Atoll)
	} else if err != nil {
		return "", fmt.Errorf("find the atoll of %s: %w", cluster, err)
	}
	return findAtoll(string(upgraded))
}
