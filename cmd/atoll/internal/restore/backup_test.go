package restore

import (
	"fmt"
	"strings"
	"testing"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/manifest"
)

func TestABackupThatCannotBeRestoredIsRefusedWithItsCause(t *testing.T) {
	const pool = "---\n{apiVersion: atoll.dev/v1alpha1, kind: Pool, metadata: {namespace: a, name: web, uid: p}, status: {observedGeneration: 1}}\n"
	const claim = "---\n{apiVersion: atoll.dev/v1alpha1, kind: Claim, metadata: {namespace: a, name: job, uid: c}, spec: {pool: web}, status: {replicas: [{name: r, member: east}]}}\n"
	for text, want := range map[string]string{
		claim + pool:                             "",
		claim:                                    "backup.yaml:2: spec.pool: the backup lacks this Pool",
		pool + pool:                              "backup.yaml:4: metadata.name: an earlier document has this Pool too",
		strings.Replace(pool, ", uid: p", "", 1): "backup.yaml:2: metadata: lacks the uid",
		strings.Replace(pool, "observedGeneration: 1", "", 1): "backup.yaml:2: status: is missing",
		pool + strings.Replace(claim, "v1alpha1", "v1", 1):    "backup.yaml:4: apiVersion: an Atoll Claim has",
	} {
		docs, err := manifest.Read("backup.yaml", strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		backups, err := Read(docs)
		if want == "" && (err != nil || len(backups[0].Claims) != 1 || !backups[0].members().Has("east")) || !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q, for\n%s", err, want, text)
		}
	}
}
