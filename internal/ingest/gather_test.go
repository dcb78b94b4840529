package ingest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// folderOf writes names and texts, given in turn, into a new folder.
func folderOf(t *testing.T, files ...string) string {
	t.Helper()
	folder := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		name := filepath.Join(folder, pair[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(pair[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

// sent gathers a template and returns it as a server would have it.
func sent(t *testing.T, name string, options Options) (*Bundle, Diagnostics) {
	t.Helper()
	gathered, warnings := Gather(t.Context(), name, options)
	if gathered == nil {
		t.Fatal(warnings)
	}
	b, problems := NewBundle(gathered.Entry, gathered.Files)
	if b == nil || b.Digest() != gathered.Digest() {
		t.Fatalf("the bundle changed on its way: %v", problems)
	}
	return b, warnings
}

func fileNames(b *Bundle) []string { return slices.Sorted(maps.Keys(b.Files)) }

func shopFiles(t *testing.T, prefix string) (files []string) {
	for _, name := range []string{"service.yaml", "types.yaml", "scripts/run.sh"} {
		files = append(files, prefix+name, readText(t, "shop/"+name))
	}
	return files
}

func zipOf(t *testing.T, files ...string) string {
	t.Helper()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for pair := range slices.Chunk(files, 2) {
		w, err := archive.Create(pair[0])
		if err == nil {
			_, err = w.Write([]byte(pair[1]))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func tarOf(t *testing.T, extra *tar.Header, files ...string) string {
	t.Helper()
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	var err error
	for pair := range slices.Chunk(files, 2) {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: pair[0], Size: int64(len(pair[1]))}))
		_, failed := archive.Write([]byte(pair[1]))
		err = errors.Join(err, failed)
	}
	if err = errors.Join(err, archive.WriteHeader(extra), archive.Flush(), zipper.Close()); err != nil && extra.Size == 0 {
		t.Fatal(err)
	}
	return packed.String()
}

func TestTheDigestIsTheSameHoweverATemplateIsPacked(t *testing.T) {
	want, _ := sent(t, "testdata/shop/service.yaml", Options{})
	same(t, "files", fileNames(want), "[scripts/run.sh service.yaml types.yaml]")
	folder := folderOf(t, append(shopFiles(t, "copy/"), "copy/unrelated.txt", "x",
		"flat.csar", zipOf(t, shopFiles(t, "")...),
		"wrapped.zip", zipOf(t, append(shopFiles(t, "shop/"), "__MACOSX/shop/._service.yaml", "x")...),
		"shop.tgz", tarOf(t, &tar.Header{Name: "./", Typeflag: tar.TypeDir}, shopFiles(t, "./")...))...)
	for _, name := range []string{"copy", "copy/service.yaml", "flat.csar", "wrapped.zip", "shop.tgz"} {
		if b, _ := sent(t, filepath.Join(folder, name), Options{}); b.Digest() != want.Digest() {
			t.Errorf("%s gives %s and %v", name, b.Entry, fileNames(b))
		}
	}
	if b, problems := NewBundle("a.csar", map[string][]byte{"a.csar": []byte(zipOf(t, shopFiles(t, "")...))}); b == nil || b.Digest() != want.Digest() {
		t.Errorf("a CSAR sent whole differs: %v", problems)
	}
}

func TestMetaNamesTheEntryAndOtherDefinitions(t *testing.T) {
	files := append(shopFiles(t, "Definitions/"), "Definitions/a b.yaml", version2, "TOSCA-Metadata/TOSCA.meta",
		"CSAR-Version: 2.0\r\nEntry-Definitions: Definitions/service.yaml\r\nOther-Definitions: \"Definitions/a b.yaml\"\r\n Definitions/types.yaml\r\n")
	for _, name := range []string{folderOf(t, files...), filepath.Join(folderOf(t, "a.zip", zipOf(t, files...)), "a.zip")} {
		b, _ := sent(t, name, Options{})
		others := b.OtherDefinitions()
		same(t, "entries", []string{b.Entry, others[0].Entry, others[1].Entry}, "[Definitions/service.yaml Definitions/a b.yaml Definitions/types.yaml]")
		same(t, "absent", mustLoad(t, b).Absent, "[]")
		mustLoad(t, others[0])
	}
}

func TestBadArchivesAreRefused(t *testing.T) {
	for want, archive := range map[string]string{
		`"../out.txt" leaves`:    zipOf(t, "a.yaml", version2, "../out.txt", "x"),
		`"/abs.txt" leaves`:      zipOf(t, "a.yaml", version2, "/abs.txt", "x"),
		`link "l" leaves`:        tarOf(t, &tar.Header{Name: "l", Typeflag: tar.TypeSymlink, Linkname: "../x"}, "a.yaml", version2),
		"limit of 256 MiB":       tarOf(t, &tar.Header{Name: "big", Size: 1 << 40}, "a.yaml", version2),
		"two files named":        zipOf(t, "a.yaml", version2, "./a.yaml", version2),
		"any of a.yaml, b.yaml":  zipOf(t, "a.yaml", version2, "b.yaml", version2),
		"no TOSCA file":          zipOf(t, "notes.yaml", "a: 1"),
		"which the archive lack": zipOf(t, "TOSCA.meta", "Entry-Definitions: x.yaml"),
		"not a valid zip":        zipMagic + "cut short",
	} {
		_, problems := NewBundle("a.csar", map[string][]byte{"a.csar": []byte(archive)})
		wantError(t, problems, want)
	}
	_, problems := NewBundle("a.yaml", map[string][]byte{"a.yaml": nil, `..\b`: nil})
	wantError(t, problems, "leads outside")
}

func runs(implementation string) string {
	return version2 + "interface_types: { I: { operations: { create: {} } } }\nnode_types: { N: { interfaces: { i: { type: I } } } }\n" +
		"service_template: { node_templates: { n: { type: N, interfaces: { i: { operations: { create: { implementation: " + implementation + " } } } } } } }"
}

func TestArtifactsStayWithinTheTemplatesFolders(t *testing.T) {
	folder := folderOf(t, "private.txt", "x", "app/up.yaml", runs("../private.txt"), "app/link.yaml", runs("link"), "app/tree.yaml", runs("tree"), "app/tree/ok", "x")
	private := filepath.Join(folder, "private.txt")
	if err := errors.Join(os.Symlink(private, filepath.Join(folder, "app/link")), os.Symlink(private, filepath.Join(folder, "app/tree/link")),
		os.WriteFile(filepath.Join(folder, "app/absolute.yaml"), []byte(runs(private)), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"up.yaml", "link.yaml", "tree.yaml", "absolute.yaml"} {
		b, warnings := sent(t, filepath.Join(folder, "app", name), Options{})
		same(t, name, []any{fileNames(b), len(warnings)}, "[["+name+"] 1]")
		wantError(t, Deployable(mustLoad(t, b)), "--root")
		b, _ = sent(t, filepath.Join(folder, "app", name), Options{Root: folder})
		same(t, name+" with a root", Deployable(mustLoad(t, b)).Err(), "<nil>")
	}
}

func TestAFolderIsAnArtifactWithoutItsLocalState(t *testing.T) {
	folder := folderOf(t, "a.yaml", runs("{ primary: module, dependencies: [ vars.txt ] }"), "vars.txt", "", "module/main.tf", "x", "module/sub/y.tf", "y",
		"module/terraform.tfstate", "secret", "module/.terraform/cache", "big")
	b, _ := sent(t, folder, Options{})
	same(t, "files", fileNames(b), "[a.yaml module/main.tf module/sub/y.tf vars.txt]")
	digest := func() string {
		return mustLoad(t, b).Nodes[0].Interfaces["i"].Operations["create"].Implementation.Primary.Digest
	}
	before := digest()
	if b.Files["module/sub/y.tf"] = []byte("z"); before == "" || digest() == before {
		t.Error("the folder's digest does not follow its files")
	}
}

func TestImportsFromElsewhereTravelWithTheTemplate(t *testing.T) {
	shop := folderOf(t, shopFiles(t, "lib/")...)
	web := httptest.NewServer(http.FileServer(http.Dir(shop)))
	defer web.Close()
	for name, c := range map[string]struct {
		imports string
		options Options
	}{
		"URL":        {"imports: [ " + web.URL + "/lib/types.yaml ]", Options{}},
		"repository": {"repositories: { r: " + web.URL + " }\nimports: [ { url: lib/types.yaml, repository: r } ]", Options{}},
		"mapped URL": {"imports: [ " + web.URL + "/moved/lib/types.yaml ]", Options{Maps: map[string]string{web.URL: "nowhere", web.URL + "/moved/": shop}}},
		"profile":    {"imports: [ { profile: \"example.shop:1\" } ]", Options{Profiles: []string{shop}}},
		"elsewhere":  {"imports: [ lib/types.yaml ]", Options{Profiles: []string{shop}}},
		"absolute":   {"imports: [ \"file://" + shop + "/lib/types.yaml\" ]", Options{}},
	} {
		b, _ := sent(t, folderOf(t, "a.yaml", version2+c.imports+"\nservice_template: { node_templates: { p: { type: Process } } }"), c.options)
		script := mustLoad(t, b).Nodes[0].Artifacts["installer"]
		same(t, name, string(script.Files[script.Path]), readText(t, "shop/scripts/run.sh"))
	}
	b, _ := sent(t, folderOf(t, "a.yaml", runs(`"`+web.URL+`/lib/scripts/run.sh"`)), Options{})
	same(t, "a script by URL", mustLoad(t, b).Absent, "[]")
}

func TestBadImportsAreRefused(t *testing.T) {
	local := folderOf(t, "types.yaml", version2, "private.yaml", "password: opensesame")
	web := httptest.NewServer(http.FileServer(http.Dir(folderOf(t, "reach.yaml", version2+"imports: [ \"file://"+local+"/types.yaml\" ]"))))
	defer web.Close()
	for reference, want := range map[string]string{
		"missing.yaml":          "cannot import missing.yaml",
		"{ profile: unheard }":  "--profiles",
		"b.yaml":                "form a cycle",
		web.URL + "/gone.yaml":  "no such file at that address",
		web.URL + "/reach.yaml": "cannot import file://",
		local + "/private.yaml": "starts with tosca_definitions_version",
	} {
		folder := folderOf(t, "a.yaml", version2+"imports: [ "+reference+" ]", "b.yaml", version2+"imports: [ a.yaml ]")
		_, problems := Gather(t.Context(), filepath.Join(folder, "a.yaml"), Options{})
		if wantError(t, problems, want); bytes.Contains([]byte(problems.Error()), []byte("opensesame")) {
			t.Errorf("a file that is not TOSCA is quoted: %v", problems)
		}
	}
	_, problems := Load(bundleOf(t, version2+"imports: [ "+local+"/x/../private.yaml, "+web.URL+"/reach.yaml ]"))
	same(t, "a server reads nothing else", len(problems.Only(Error)), "2")
}
