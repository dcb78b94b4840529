package importer

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/inventory/internal/topology"
)

// printed is a line for each row, without its place.
func printed(rows []topology.Row) string {
	var out strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&out, "%s %s", row.Name, row.Type)
		for _, cell := range row.Cells {
			fmt.Fprintf(&out, " %s=%s", strings.ToLower(cell.Column), cell.Text)
		}
		if len(row.DependsOn) > 0 {
			fmt.Fprintf(&out, " after %s", strings.Join(row.DependsOn, ","))
		}
		out.WriteString("\n")
	}
	return out.String()
}

func wantRows(t *testing.T, text string, options Options, want string) {
	t.Helper()
	rows, err := Read("f", strings.NewReader(text), options)
	if got := printed(rows); err != nil || got != want {
		t.Errorf("got %v and\n%swant\n%s", err, got, want)
	}
}

func wantError(t *testing.T, text string, options Options, want string) {
	t.Helper()
	if _, err := Read("f", strings.NewReader(text), options); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q gave %v, want %q", text, err, want)
	}
}

func TestATableReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "name,city,host.cpus\nr1,Malmö,4\nr2,,16\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	for name, text := range map[string]string{
		"clean":              clean,
		"windows":            "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"old mac":            strings.ReplaceAll(clean, "\n", "\r"),
		"unicode text":       utf16,
		"semicolons":         "Name;City;Host.CPUs\nr1;Malmö;4\n;;\nr2;;16\n;;\n",
		"separator hint":     "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"title":              "Hosts of 2027,,\n,,\n# exported on Monday\n" + clean,
		"long title":         strings.Repeat("Hosts\n", maxPreamble) + clean,
		"spaces":             "name , city , host.cpus \n r1, \"Malmö\",\u00a04\n  \nr2, , 16",
		"trailing separator": strings.ReplaceAll(clean, "\n", ",\n"),
		"separate accents":   strings.ReplaceAll(clean, "ö", "o\u0308"),
		"name last":          "city,host.cpus,name\nMalmö,4,r1\n,16,r2\n",
	} {
		t.Run(name, func(t *testing.T) {
			wantRows(t, text, Options{Type: "Host"}, "r1 Host city=Malmö host.cpus=4\nr2 Host host.cpus=16\n")
		})
	}
}

func TestTheHeaderDecidesTheSeparator(t *testing.T) {
	wantRows(t, "name;tags\nr1;[a, b, c]\n", Options{Type: "Host"}, "r1 Host tags=[a, b, c]\n")
	wantRows(t, "name,note\nr1,a;b;c\n", Options{Type: "Host"}, "r1 Host note=a;b;c\n")
}

func TestRowsGiveTheirOwnTypesAndColumnsAreRenamed(t *testing.T) {
	options := Options{Type: "Host", Columns: map[string]string{"name": "hostname", "host.cpus": "Cores", "remarks": ""}}
	wantRows(t, "Hostname,Type,Cores,Remarks\nr1,,4,old\nsw,Switch,,\n", options, "r1 Host host.cpus=4\nsw Switch\n")
}

func TestOneHeadingCanFillSeveralColumns(t *testing.T) {
	options := Options{Type: "Host", Columns: map[string]string{"Name": "hostname", "private_address": "hostname"}}
	wantRows(t, "Hostname,zone\nr1,east\n", options, "r1 Host private_address=r1 zone=east\n")
}

func TestAPlaceIsTheLineInTheFile(t *testing.T) {
	rows, err := Read("hosts.csv", strings.NewReader("Title\r\nname,note\r\n\r\nr1,\"two\r\nlines\"\r\nr2,\r\n"), Options{Type: "Host"})
	if err != nil || len(rows) != 2 || rows[0].Place != "hosts.csv:4" || rows[1].Place != "hosts.csv:6" {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestADoubtfulTableIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "f is empty",
		"name,zone\nr1,east\nname,zone\n":  "f:3: this repeats the header",
		"host,zone\nr1,east\n":             "--column name=HEADING",
		"name,zone,Zone\n":                 `f:1: there are two columns "Zone"`,
		"name,cpus\nr1,1,5\n":              "f:2: cell 3 has no heading",
		"name,cpus\nr1,4\nas of May\n":     `f:3: "as of May" has no separator`,
		"name,memory\n,GB\nr1,4\n":         "f:2: the row has nothing in the column",
		"name,zone\nr1,\"east\nr2,west\n":  "f:2: extraneous or missing",
		"name,city\nr1,Malm\xf6\n":         "f:2: this is not UTF-8",
		"name,cpus\nr1,4\nr2,4\nTotal,8\n": `f:4: "Total" looks like a row of sums`,
	} {
		wantError(t, text, Options{Type: "Host"}, want)
	}
	wantError(t, "name\nr1\n", Options{}, "f:2: r1 has no type")
}
