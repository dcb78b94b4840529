package operation

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"example.com/inventory/internal/operation/sandbox"
)

// policy turns the configuration into the sandbox's terms.
func (c Config) policy(settings Settings) (p sandbox.Policy, err error) {
	p = sandbox.Policy{Unconfined: c.Unconfined, DeniedPorts: c.DatabasePorts, Memory: c.Limits.Memory, Processes: c.Limits.Processes}
	if c.Unconfined {
		p.Path = filepath.SplitList(os.Getenv("PATH"))
		return p, nil
	}
	if p.Write, err = c.shownFolders("--sandbox-write", c.SandboxWrite); err != nil {
		return p, err
	}
	if p.Read, err = c.shownFolders("--sandbox-read", c.SandboxRead); err != nil {
		return p, err
	}
	home, _ := os.UserHomeDir()
	private := append([]string{c.DataDir, c.SettingsFile, home}, c.Private...)
	for _, credential := range settings.Credentials {
		private = append(private, credential.paths()...)
	}
	for _, path := range private {
		if absolute, err := filepath.Abs(path); path != "" && err == nil {
			p.Hide = append(p.Hide, absolute)
		}
	}
	p.Hide = append(p.Hide, sandbox.PrivateSystemFiles()...)
	programs := []string{python, ansiblePlaybook, "tofu", "terraform", kubectl}
	for _, tool := range settings.Tools {
		programs = append(programs, tool.Command[0])
	}
	slices.Sort(p.Hide)
	slices.Sort(programs)
	for _, program := range programs {
		showTool(&p, program)
	}
	return p, nil
}

func (c Config) shownFolders(flag string, given []string) (folders []string, err error) {
	for _, folder := range given {
		if folder, err = filepath.Abs(folder); err != nil {
			return nil, err
		}
		resolved, err := filepath.EvalSymlinks(folder)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; create it first", flag, err)
		}
		if resolved == "/" || resolved == c.DataDir {
			return nil, fmt.Errorf("%s %s would open the server to its operations; name a narrower folder", flag, folder)
		}
		folders = append(folders, folder)
	}
	return folders, nil
}

// showTool lets the sandbox see a program that is on the server's PATH but not in a system folder:
// the file, or all of the Python or conda environment that it is part of.
func showTool(p *sandbox.Policy, program string) {
	if p.Has(program) {
		return
	}
	found, err := exec.LookPath(program)
	if err != nil || !filepath.IsAbs(found) {
		return
	}
	p.Path = append(p.Path, filepath.Dir(found))
	p.Read = append(p.Read, found)
	if resolved, err := filepath.EvalSymlinks(found); err == nil {
		prefix := filepath.Dir(filepath.Dir(resolved))
		for _, sign := range []string{"pyvenv.cfg", "conda-meta"} {
			if _, err := os.Stat(filepath.Join(prefix, sign)); err == nil && !slices.Contains(p.Hide, prefix) {
				p.Read = append(p.Read, prefix)
			}
		}
	}
}
