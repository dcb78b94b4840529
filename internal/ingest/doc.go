// Package ingest turns TOSCA files into checked templates, and is the only reader of YAML.
//
// Gather runs beside the user's files and collects a Bundle: a template with all that it imports
// and names. Load checks a Bundle and reads nothing else, so a server can run it. TOSCA 1.x is
// translated here into the one model of package tosca. Problems are returned as Diagnostics, all of
// them in one pass.
package ingest
