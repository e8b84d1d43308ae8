package live

import (
	"crypto"
	_ "crypto/sha1" // This and the next two register the hashes that a manifest may name.
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vmware/govmomi/ovf/importer"
	"github.com/vmware/govmomi/vapi/library"
)

// Appliance is an OVF package: a descriptor, the files that it refers to, and perhaps a manifest of their
// checksums and a certificate that signs the manifest.
type Appliance struct {
	// Path is the local OVF or OVA file.
	Path string
	// Manifest and Certificate are those files' names, or empty.
	Manifest, Certificate string

	archive importer.Archive
	// content is the descriptor, and then the files that it refers to.
	content   []string
	checksums map[string]*library.Checksum
}

// OpenAppliance checks that path is a local OVF or OVA file, and that every file it needs is there.
func OpenAppliance(path string) (Appliance, error) {
	// An absolute path cannot be taken for a URL, which the archives would download.
	local, err := filepath.Abs(path)
	if err != nil {
		return Appliance{}, err
	}
	appliance, stem, extension := Appliance{Path: path}, "*", ".ovf"
	switch strings.ToLower(filepath.Ext(path)) {
	case ".ovf":
		extension = filepath.Ext(local)
		appliance.archive, stem = &importer.FileArchive{Path: local}, strings.TrimSuffix(filepath.Base(local), extension)
	case ".ova":
		appliance.archive = &importer.TapeArchive{Path: local}
	default:
		return Appliance{}, fmt.Errorf("%s is neither an .ovf nor an .ova file", path)
	}
	if err = appliance.addContent(stem + extension); err == nil {
		err = appliance.addManifest(stem)
	}
	if err != nil {
		return Appliance{}, fmt.Errorf("read %s: %w", path, err)
	}
	return appliance, nil
}

// find returns a file's name. In an OVA, the name that is asked for may be a pattern.
func (a *Appliance) find(name string) (string, error) {
	file, _, err := a.archive.Open(name)
	if err != nil {
		return "", err
	}
	if entry, ok := file.(*importer.TapeArchiveEntry); ok {
		name = path.Base(entry.Name)
	}
	return name, file.Close()
}

func (a *Appliance) addContent(pattern string) error {
	name, err := a.find(pattern)
	if err != nil {
		return err
	}
	descriptor, err := importer.ReadOvf(name, a.archive)
	if err != nil {
		return err
	}
	envelope, err := importer.ReadEnvelope(descriptor)
	if err != nil {
		return err
	}
	a.content = []string{name}
	for _, reference := range envelope.References {
		if !filepath.IsLocal(reference.Href) || importer.IsRemotePath(reference.Href) {
			return fmt.Errorf("it refers to %s, which is outside its folder", reference.Href)
		}
		if _, err := a.find(reference.Href); err != nil {
			return fmt.Errorf("it refers to %s: %w", reference.Href, err)
		}
		a.content = append(a.content, reference.Href)
	}
	return nil
}

func (a *Appliance) addManifest(stem string) (err error) {
	for extension, name := range map[string]*string{".mf": &a.Manifest, ".cert": &a.Certificate} {
		if *name, err = a.find(stem + extension); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if a.Manifest == "" && a.Certificate != "" {
		return fmt.Errorf("it has %s, but not the manifest that this signs", a.Certificate)
	} else if a.Manifest == "" {
		return nil
	}
	file, _, err := a.archive.Open(a.Manifest)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if a.checksums, err = library.ReadManifest(file); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(a.checksums)) {
		if !slices.Contains(a.content, name) {
			return fmt.Errorf("%s lists %s, which is no part of the appliance", a.Manifest, name)
		}
		// OpenSSL 3 writes SHA2-256 for what vCenter calls SHA256.
		sum := a.checksums[name]
		sum.Algorithm, sum.Checksum = strings.Replace(strings.ToUpper(sum.Algorithm), "SHA2-", "SHA", 1), strings.ToLower(sum.Checksum)
	}
	return nil
}

// Verify reads every file, and compares it with the manifest. Without a manifest there is nothing to compare.
func (a Appliance) Verify() error {
	if a.Manifest == "" {
		return nil
	}
	for _, name := range a.content {
		if err := a.verify(name); err != nil {
			return fmt.Errorf("%s in %s: %w", name, a.Path, err)
		}
	}
	return nil
}

func (a Appliance) verify(name string) error {
	want := a.checksums[name]
	if want == nil {
		return fmt.Errorf("%s has no checksum for it", a.Manifest)
	}
	algorithm, known := map[string]crypto.Hash{"SHA1": crypto.SHA1, "SHA256": crypto.SHA256, "SHA512": crypto.SHA512}[want.Algorithm]
	if !known {
		return fmt.Errorf("its checksum is of the unknown kind %q", want.Algorithm)
	}
	file, _, err := a.archive.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	hash := algorithm.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != want.Checksum {
		return fmt.Errorf("its %s checksum differs from the one in %s, so it is damaged or was changed", want.Algorithm, a.Manifest)
	}
	return nil
}

// files are in the order that the OVF standard gives: vCenter must have the manifest before what it covers.
func (a Appliance) files() []string {
	return slices.DeleteFunc(slices.Concat(a.content[:1], []string{a.Manifest, a.Certificate}, a.content[1:]), func(name string) bool { return name == "" })
}
