package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// hosts crawls 2,000 TLS hosts, with a delay of two seconds on each.
func (b *bench) hosts(ctx context.Context) error {
	runs := min(b.runs, 3)
	printHostsHead()
	if err := b.compareOnHosts(ctx, 2000, "HTTP/1.1", runs, "memory"); err != nil {
		return err
	}
	return b.compareOnHosts(ctx, 2000, "HTTP/2", runs, "memory", "disk")
}

// moreHosts shows whether a page costs more when there are ten times as many hosts.
func (b *bench) moreHosts(ctx context.Context) error {
	printHostsHead()
	return b.compareOnHosts(ctx, 20_000, "HTTP/2", 1, "disk")
}

func printHostsHead() {
	fmt.Print(`
| hosts | protocol | program | look-ups | full handshakes | resumed | peak sockets | peak MB | time, s | pages a CPU second | CPU, times the floor |
| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |
`)
}

type hostsRun struct {
	measurement
	connectionCounts
}

// compareOnHosts prints a row for the floor and one for each frontier. A row is
// the run with the median CPU time, because the delay decides much of the wall time.
func (b *bench) compareOnHosts(ctx context.Context, hosts int, protocol string, runs int, frontiers ...string) (err error) {
	web, err := startTLSWeb(hosts, protocol == "HTTP/2")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, web.stop()) }()
	seeds := b.path("seeds.txt")
	root := b.path("root.pem")
	if err := web.writeFiles(seeds, root); err != nil {
		return err
	}

	modes := append([]string{"floor"}, frontiers...)
	results := map[string][]hostsRun{}
	for range runs {
		for _, mode := range modes {
			command := []string{b.path("hosts"), "-mode", mode, "-dns", web.dns.LocalAddr().String(), "-root", root, "-seeds", seeds}
			m, err := b.measureOnce(ctx, web, "", command)
			if err != nil {
				return err
			}
			if want := hosts * len(pagePaths()); m.pages != want || m.duplicates > 0 {
				return fmt.Errorf("the %s run read %d of %d pages, with %d duplicates", mode, m.pages, want, m.duplicates)
			}
			results[mode] = append(results[mode], hostsRun{m, web.takeCounts()})
		}
	}

	median := func(mode string) hostsRun {
		slices.SortFunc(results[mode], func(a, b hostsRun) int { return cmp.Compare(a.cpu, b.cpu) })
		return results[mode][runs/2]
	}
	for _, mode := range modes {
		r := median(mode)
		name := mode + " frontier"
		if mode == "floor" {
			name = "the floor"
		}
		fmt.Printf("| %d | %s | %s | %d | %d | %d | %d | %.0f | %.1f | %.0f | %.2f |\n",
			hosts, protocol, name, r.lookups, r.full, r.resumed, r.peakSockets, float64(r.peakBytes)/1e6,
			r.wall.Seconds(), float64(r.pages)/r.cpu.Seconds(), r.cpu.Seconds()/median("floor").cpu.Seconds())
	}
	return nil
}
