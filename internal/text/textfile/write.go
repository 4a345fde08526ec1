package textfile

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
)

// Write replaces a file in one step: a reader sees all of the old or all of the new.
func Write(path string, content []byte, mode os.FileMode) error {
	temporary := filepath.Join(filepath.Dir(path), "."+rand.Text()+".tmp")
	err := Create(temporary, content, mode)
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

// Create writes a file that does not exist yet. It leaves none if it cannot write all.
func Create(path string, content []byte, mode os.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode) //nolint:gosec // the user names the folder
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil { // as on a full disk
		_ = os.Remove(path)
	}
	return err
}
