package ingest

// The limits on what is read. Input past one is refused before the work that it would cause.
const (
	// MaxFileSize bounds one YAML file, in bytes.
	MaxFileSize = 32 << 20
	// MaxBundleSize bounds a template with its imports and artifacts, and an archive, packed or not.
	MaxBundleSize = 256 << 20
	// MaxFiles bounds the files of a template or an archive.
	MaxFiles = 10_000
	// MaxImports bounds the TOSCA files of one template.
	MaxImports = 500
	// MaxValues bounds the lines and entries of the YAML files of one template.
	MaxValues = 5_000_000
	// MaxDepth bounds the nesting of YAML collections, and the ancestors of a type.
	MaxDepth = 100
	// MaxAliasNodes bounds the values that the aliases of one file may stand for.
	MaxAliasNodes = 2_000_000
	// MaxCount bounds a count that is written in a template.
	MaxCount = 1_000_000

	maxAliasBytes  = 4 * MaxFileSize
	maxNames       = 2_000_000 // names made visible by imports, over all files
	maxDiagnostics = 1000      // of each severity
	maxComparisons = 3_000_000 // of names, for suggestions
	// maxEffort bounds what inheritance, copies and defaults may multiply a template to. Its unit is
	// about one entry of a map.
	maxEffort = 60_000_000
)
