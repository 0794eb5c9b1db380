// Package wire is the compact encoding behind every record that the module
// stores: varints and length-prefixed strings, one after another.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrCorrupt reports a record that is cut short or was never one of ours.
var ErrCorrupt = errors.New("corrupt record")

// AppendInt appends n.
func AppendInt[N ~int | ~int64](b []byte, n N) []byte {
	return binary.AppendVarint(b, int64(n))
}

// AppendBool appends v.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return AppendInt(b, 1)
	}
	return AppendInt(b, 0)
}

// AppendString appends s with its length.
func AppendString[S ~string | ~[]byte](b []byte, s S) []byte {
	return append(AppendInt(b, len(s)), s...)
}

// AppendDelta appends only the part of s that differs from prev. Neighbouring
// URLs share most of their bytes, so a list of them shrinks severalfold.
func AppendDelta[S ~string | ~[]byte](b []byte, prev, s S) []byte {
	shared := 0
	for shared < len(prev) && shared < len(s) && prev[shared] == s[shared] {
		shared++
	}
	return AppendString(AppendInt(b, shared), s[shared:])
}

// A Reader takes values off a record in the order they were appended. After a
// fault it returns zero values, so one check of Err at the end is enough.
type Reader struct {
	rest []byte
	err  error
}

// NewReader returns a Reader of record.
func NewReader(record []byte) *Reader { return &Reader{rest: record} }

// Err returns ErrCorrupt if any read failed.
func (r *Reader) Err() error { return r.err }

// Rest returns the unread bytes.
func (r *Reader) Rest() []byte { return r.rest }

func (r *Reader) fail() {
	r.rest = nil
	r.err = ErrCorrupt
}

// Int64 reads what AppendInt wrote.
func (r *Reader) Int64() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Int is Int64 for a value that was an int.
func (r *Reader) Int() int { return int(r.Int64()) }

// Count reads the length of a list whose items take at least a byte each, so
// that a corrupt length cannot cause a huge allocation or loop.
func (r *Reader) Count() int {
	n := r.Int64()
	if n < 0 || n > int64(len(r.rest)) {
		r.fail()
		return 0
	}
	return int(n)
}

// Bool reads what AppendBool wrote.
func (r *Reader) Bool() bool { return r.Int64() != 0 }

// Bytes reads what AppendString wrote. The result shares the record's memory.
func (r *Reader) Bytes() []byte {
	n := r.Count()
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Text reads what AppendString wrote.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Delta reads what AppendDelta wrote, given the same prev.
func (r *Reader) Delta(prev string) string {
	shared := r.Int64()
	if shared < 0 || shared > int64(len(prev)) {
		r.fail()
		return ""
	}
	return prev[:shared] + string(r.Bytes())
}
