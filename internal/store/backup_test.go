package store

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

var writeFixture = flag.Bool("write-fixture", false, "write this format's backup in testdata, which must not change once it is released")

// populate stores one of everything, with a secret wherever one can be.
func (e *estate) populate() (host, app *topology.Instance) {
	secret := tosca.StringValue("hunter2").AsSecret()
	host, app = e.host("pool", 0, 4), e.app("shop", 0)
	host.Properties["password"], host.Capabilities["compute"].Properties["token"] = secret, secret
	host.Properties["os"] = tosca.StringValue("1.10")
	host.Applied = tosca.Values{"create": tosca.MapValue(tosca.Values{"password": secret, "zone": tosca.StringValue("east")})}
	e.create(host)
	link := hosting(app, host, 0.5)
	link.Properties = tosca.Values{"login": secret}
	app.Wants = these(topology.Want{Kind: topology.Unmet, Requirement: "db"})
	e.commit("shop", topology.Commit{
		Service: &topology.Service{
			ID: "shop", Name: "shop", Revision: 1, Nodes: map[topology.NodePath]topology.Indexes{"app": topology.Only(0)},
			Spec: topology.Spec{Template: "estate", Inputs: tosca.Values{"password": secret}}, Outputs: tosca.Values{"login": secret},
		},
		Create: these(app), Link: these(link),
		Select: these(topology.Selection{Alias: topology.Address{Service: "shop", Path: "shared"}, Target: host.End()}),
	})
	return host, app
}

// assertPopulated reads back what populate stored.
func (e *estate) assertPopulated() {
	e.Helper()
	instances, err := e.InstancesAt(e.Context(), []topology.Address{{Service: "pool", Path: "host"}, {Service: "shop", Path: "app"}})
	require.NoError(e, err)
	require.Len(e, instances, 2)
	host, app := instances[0], instances[1]
	shop, err := e.Service(e.Context(), "shop")
	require.NoError(e, err)
	spec, err := e.Spec(e.Context(), "shop", 1)
	require.NoError(e, err)
	for _, secret := range []tosca.Value{
		host.Properties["password"], host.Capabilities["compute"].Properties["token"], host.Applied["create"].Fields()["password"],
		app.Outgoing[0].Properties["login"], shop.Spec.Inputs["password"], shop.Outputs["login"], spec.Inputs["password"],
	} {
		assert.Equal(e, these("hunter2"), secret.Secrets())
	}
	bundle, err := e.Bundle(e.Context(), "estate")
	require.NoError(e, err)
	assert.Equal(e, "default: hunter2", string(bundle.Files["a.yaml"]))
	assert.Equal(e, tosca.Version, host.Properties["os"].Kind())
	assert.Equal(e, 0.5, host.Capabilities["compute"].Allocated["cpus"])
	assert.Equal(e, these(topology.Want{Kind: topology.Unmet, Requirement: "db"}), app.Wants)
	assert.Equal(e, host.End(), shop.Selections[0].Target)
	_, changes := e.lastEvent("shop")
	assert.Equal(e, app.ID, changes.Instances[0].After.ID)
	e.assertSound()
}

func (e *estate) assertSound() {
	e.Helper()
	violations, err := e.Check(e.Context())
	require.NoError(e, err)
	assert.Empty(e, violations)
}

// dump describes every node and relationship of the environment.
func (e *estate) dump() (lines []string) {
	e.Helper()
	for _, label := range labels() {
		rows, err := e.read(e.Context(), "MATCH (n:"+label+" {env: $env}) RETURN properties(n), [(n)-[r]->(m) | [type(r), properties(r), properties(m)]]", nil)
		require.NoError(e, err)
		for _, r := range rows {
			lines = append(lines, fmt.Sprintf("%s %#v", label, r[0]))
			for _, out := range r.list(1) {
				lines = append(lines, fmt.Sprint(r[0], out))
			}
		}
	}
	return distinct(lines)
}

// erase makes room for a restore.
func (e *estate) erase() {
	e.Helper()
	require.NoError(e, e.store.purge(e.Context(), these(e.name)))
	e.cypher("MATCH (e:Environment {env: $env}) DELETE e", nil)
}

func (e *estate) restore(file []byte) error {
	archive, err := ReadArchive(bytes.NewReader(file))
	if err != nil {
		return err
	}
	return e.store.Restore(e.Context(), archive)
}

func (e *estate) backUp() []byte {
	e.Helper()
	var file bytes.Buffer
	_, err := e.store.Backup(e.Context(), &file, these(e.name))
	require.NoError(e, err)
	return file.Bytes()
}

func TestARestoreGivesTheSameGraph(t *testing.T) {
	e := newEstate(t)
	e.populate()
	before, file := e.dump(), e.backUp()
	require.ErrorContains(t, e.restore(file), "overwrites nothing")
	assert.Equal(t, before, e.dump())

	// What a restore leaves when it is cut short refuses changes, and gives way to the next one.
	e.cypher("MATCH (e:Environment {env: $env}) SET e.events = 0, e.restoring = true", nil)
	require.ErrorContains(t, e.try("pool", topology.Commit{}), "being restored")
	require.NoError(t, e.restore(file))
	assert.Equal(t, before, e.dump())
	e.assertPopulated()
}

func TestADamagedBackupIsRefusedBeforeAnyWrite(t *testing.T) {
	e := newEstate(t)
	e.populate()
	file := e.backUp()
	flipped := bytes.Clone(file)
	flipped[len(file)-1] ^= 1
	var later bytes.Buffer
	writer, err := newArchiveWriter(&later)
	require.NoError(t, err)
	require.NoError(t, writer.Encode(BackupHeader{Kind: backupKind, Format: Format + 1}))
	require.NoError(t, writer.stream.Close())
	for message, bad := range map[string][]byte{"damaged": file[:len(file)/2], "is damaged": flipped, "not a file": []byte("hello"), "later release": later.Bytes()} {
		_, err := ReadArchive(bytes.NewReader(bad))
		require.ErrorContains(t, err, message)
	}

	archive, err := ReadArchive(bytes.NewReader(file))
	require.NoError(t, err)
	require.NoError(t, archive.CheckKeys(e.store.keys.path))
	other, err := OpenKeys(filepath.Join(t.TempDir(), "key"))
	require.NoError(t, err)
	require.ErrorContains(t, archive.CheckKeys(other.path), "lacks the key")
}

// The changes come between the copy of the bulk and the rest, and also at any moment.
func TestABackupTakenDuringChangesIsConsistent(t *testing.T) {
	e := newEstate(t)
	host := e.host("pool", 0, 1000)
	e.create(host)
	var previous *topology.Instance
	var turn sync.Mutex
	index := 0
	churn := func() {
		turn.Lock()
		defer turn.Unlock()
		index++
		app, err := e.place("shop", index, host, 1)
		assert.NoError(t, err)
		if index%2 == 0 {
			assert.NoError(t, e.try("shop", topology.Commit{Delete: these(previous)}))
		}
		previous = app
	}
	churn()
	e.store.observe = onStatement("$after < v.number", sync.OnceFunc(func() { churn(); churn() }))
	var group sync.WaitGroup
	group.Go(func() {
		for range 10 {
			churn()
		}
	})
	file := e.backUp()
	group.Wait()

	e.erase()
	require.NoError(t, e.restore(file))
	e.assertSound()
	assert.GreaterOrEqual(t, e.stored(host).Linked, int64(3))
}

// Every release must open the backups in testdata, and the graphs that they hold.
func TestEveryReleasedFormatOpens(t *testing.T) {
	key, err := os.ReadFile("testdata/fixture.key")
	require.NoError(t, err)
	keyFile := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(keyFile, key, 0o600))
	s := openWithKeys(t, keyFile)
	for format := 1; format <= Format; format++ {
		name := fmt.Sprintf("format-%d", format)
		e := &estate{TB: t, Env: s.Env(name)}
		e.erase()
		if *writeFixture && format == Format {
			estateIn(t, e.Env).populate()
			require.NoError(t, os.WriteFile("testdata/"+name+".backup", e.backUp(), 0o600))
			e.erase()
		}
		file, err := os.ReadFile("testdata/" + name + ".backup")
		require.NoError(t, err)
		require.NoError(t, e.restore(file))
		e.assertPopulated()
		e.erase()
	}
}
