package explore

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/vrepro/vrepro/internal/jsonfile"
	"github.com/vrepro/vrepro/internal/version"
	"github.com/vrepro/vrepro/scenarios/compose"
	"github.com/vrepro/vrepro/tools/vrepro/internal/report"
)

// Dir holds one exploration's finds and records. Its shards may share it.
type Dir struct {
	path string
	// recordFile is this shard's.
	recordFile string
	// usual are the end states that the other shards' baselines have had.
	usual []string
}

func newRecord(options Options) report.Exploration {
	world, _ := json.Marshal(options.World) // It is plain data.
	for _, argument := range slices.Sorted(slices.Values(options.Real)) {
		// Shards may have their checkouts in different places.
		component, _, _ := strings.Cut(argument, "=")
		world = append(world, " "+component...)
	}
	return report.Exploration{
		FormatVersion: report.ExplorationVersion, Scenario: options.Scenario, World: digest(world), Seed: options.Seed, Shard: options.Shard,
		Version: version.String(), KubeVersion: options.KubeVersion, Budget: options.Runs,
		Real: options.Real, Moves: map[string]int{},
		// Until it has ended, it is one that was cut short.
		Interrupted: true, Finds: []report.Find{},
	}
}

// OpenDir makes the directory if need be, and refuses one that holds another exploration.
func OpenDir(path string, options Options) (*Dir, error) {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	d, own := &Dir{path: path, recordFile: "explore.json"}, newRecord(options)
	if options.Shard.Count > 0 {
		d.recordFile = fmt.Sprintf("explore-%d-of-%d.json", options.Shard.Index, options.Shard.Count)
	}
	for _, entry := range entries {
		if isRecord, _ := filepath.Match(report.ExplorationPattern, entry.Name()); !isRecord || options.Force && entry.Name() == d.recordFile {
			continue
		}
		other, err := report.ReadExploration(filepath.Join(path, entry.Name()))
		if err != nil && entry.Name() == d.recordFile {
			return nil, fmt.Errorf("%w; choose another directory, or pass --force", err)
		} else if err != nil {
			return nil, err
		}
		if other.Scenario != own.Scenario || other.World != own.World || other.Seed != own.Seed {
			return nil, fmt.Errorf("%s is not a record of this world and seed; choose another directory", other.Path)
		}
		if entry.Name() != d.recordFile {
			d.usual = append(d.usual, other.EndStates...)
		}
	}
	return d, d.saveRecord(own)
}

// Path is where a file of the directory is.
func (d *Dir) Path(file string) string { return filepath.Join(d.path, file) }

func (d *Dir) saveRecord(record report.Exploration) error {
	return jsonfile.Write(d.Path(d.recordFile), record, 0o644)
}

const findHeader = compose.FindHeader + ", from run %d. Checksum: %s\n"

// saveFind returns the file's name. It leaves alone a file that someone has written or edited, and one that another
// shard has made from an earlier run.
func (d *Dir) saveFind(name string, run int, text []byte) (file string, err error) {
	// Locking the directory itself leaves no file behind. Where locks do not work, the records still say which run is first.
	lock := flock.New(d.path, flock.SetFlag(os.O_RDONLY))
	if lock.Lock() == nil {
		defer func() { _ = lock.Unlock() }()
	}
	for copies := 1; ; copies++ {
		if file = name + ".yaml"; copies > 1 {
			file = fmt.Sprintf("%s-%d.yaml", name, copies)
		}
		present, err := os.ReadFile(d.Path(file))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		presentRun, untouched := generatedFrom(present)
		if untouched && presentRun < run {
			return file, nil
		}
		if untouched || err != nil {
			return file, renameio.WriteFile(d.Path(file), append(fmt.Appendf(nil, findHeader, run, digest(text)), text...), 0o644, renameio.WithTempDir(d.path))
		}
	}
}

func generatedFrom(content []byte) (run int, untouched bool) {
	header, text, _ := bytes.Cut(content, []byte("\n"))
	var checksum string
	_, err := fmt.Sscanf(string(header)+"\n", findHeader, &run, &checksum)
	return run, err == nil && checksum == digest(text)
}

func digest(data []byte) string { return fmt.Sprintf("%.6x", sha256.Sum256(data)) }

var (
	fillers   = regexp.MustCompile(`\b(a|the|with|and|from|logged)\b`)
	separator = regexp.MustCompile(`[^a-z0-9]+`)
)

// nameOf shortens a signature to a scenario's name. The digest keeps two long ones apart.
func nameOf(signature string) string {
	const longest = 60
	name := strings.Trim(separator.ReplaceAllString(fillers.ReplaceAllString(strings.ToLower(signature), ""), "-"), "-")
	if len(name) > longest {
		name = strings.TrimRight(name[:longest-5], "-") + "-" + digest([]byte(signature))[:4]
	}
	return name
}
