// Package lru decides which idle things to forget, so that together they stay
// within a size. It keeps only keys and sizes. The values stay with the caller:
//
//	idle := lru.New(16<<20, func(name string) { delete(rules, name) })
//	idle.Add(name, len(rules[name])) // The host has no work, so it may be forgotten.
//	idle.Remove(name)                // The host has work again, so it must be kept.
package lru

import "container/list"

// entryCost is about how many bytes it takes to keep track of one key. It is
// added to each size, so that the number of keys has a bound too.
const entryCost = 128

// A Set holds keys in the order in which they were last added. It is not safe
// for concurrent use.
type Set[K comparable] struct {
	room    int // The number of bytes that are still free.
	forget  func(K)
	order   list.List // It holds entry[K] values, the oldest first.
	entries map[K]*list.Element
}

type entry[K comparable] struct {
	key  K
	size int
}

// New returns an empty Set whose sizes add up to at most limit bytes. Add calls
// forget for each key that it drops, after the key has left the set.
func New[K comparable](limit int, forget func(K)) *Set[K] {
	return &Set[K]{room: limit, forget: forget, entries: map[K]*list.Element{}}
}

// Add makes key the newest one, with the given size in bytes. It then drops the
// oldest keys until the rest fit. If key alone does not fit, it is dropped too.
func (s *Set[K]) Add(key K, size int) {
	s.Remove(key)
	s.entries[key] = s.order.PushBack(entry[K]{key, size + entryCost})
	s.room -= size + entryCost
	for s.room < 0 && s.order.Len() > 0 {
		oldest := s.order.Front().Value.(entry[K]).key
		s.Remove(oldest)
		s.forget(oldest)
	}
}

// Remove takes key out of the set, if it is there. It does not call forget.
func (s *Set[K]) Remove(key K) {
	if e := s.entries[key]; e != nil {
		s.room += s.order.Remove(e).(entry[K]).size
		delete(s.entries, key)
	}
}
