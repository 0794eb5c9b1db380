// Package cli is the crawl command.
package cli

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Exit codes.
const (
	exitOK           = 0
	exitSomeFailed   = 1
	exitCouldNotRun  = 2
	exitInterrupted  = 130
	exitOutputClosed = 141 // A shell shows this for any program that writes to a closed pipe.
)

const about = `Crawl web sites or local folders, politely, and report what is there.

A PATH is a file, or a folder taken as a site's root. An argument with no scheme
is a PATH if it exists, starts with . or /, or stands beside another PATH;
otherwise it means https.

Exit status: 0 nothing failed, 1 some URL failed or is broken, 2 the crawl could
not run, read no page or cut a check short, 130 interrupted, 141 output closed.`

const examples = `  crawl example.com/docs                          that page and those it links to
  crawl example.com --depth -1 --out saved        save a whole site
  crawl example.com --depth -1 --state site.db    stop at any time; run it again to resume
  crawl example.com --field title=h1 --csv t.csv  scrape into a spreadsheet
  crawl example.com --render=auto --markdown -    print pages as Markdown, even if scripts draw them
  crawl --check ./public                          find the broken links of a folder, or of a URL
  crawl --match 'hello \w+' 1.txt 2.txt           search files`

// Main runs the command with the process's arguments and returns its exit code.
func Main() int {
	// A small crawl keeps little memory but makes much garbage, so the collector
	// would run all the time. This unused block makes it run less often. A higher
	// GOGC would do that too, but it would multiply the memory of a large crawl.
	ballast := make([]byte, 16<<20)
	defer runtime.KeepAlive(ballast)

	ctx, con := newConsole()
	code := exitOK
	cmd, err := newCommand(func(s *settings, args []string) error {
		failed, err := run(ctx, con, s, args)
		if failed {
			code = exitSomeFailed
		}
		return err
	})
	if err == nil {
		err = cmd.Execute()
	}
	if err != nil && !isOnly(err, errInterrupted) && !isOnly(err, errOutputClosed) {
		con.say("crawl: " + err.Error())
	}
	switch {
	case errors.Is(err, errInterrupted):
		return exitInterrupted
	case errors.Is(err, errOutputClosed):
		return exitOutputClosed
	case err != nil:
		return exitCouldNotRun
	}
	return code
}

func newCommand(run func(*settings, []string) error) (*cobra.Command, error) {
	s := &settings{}
	cmd := &cobra.Command{
		Use:                   "crawl [flags] URL|PATH...",
		Long:                  about,
		Version:               version(),
		Args:                  cobra.ArbitraryArgs,
		DisableFlagsInUseLine: true,
		SilenceErrors:         true,
		SilenceUsage:          true,
		RunE: func(cmd *cobra.Command, args []string) error {
			s.given = cmd.Flags().Changed
			return run(s, args)
		},
	}
	usage := "Usage:\n  " + cmd.Use + "\n  crawl completion bash|zsh|fish|powershell\n\nExamples:\n" + examples + "\n"
	for _, group := range s.flagGroups() {
		cmd.Flags().AddFlagSet(group)
		usage += "\n" + group.Name() + ":\n" + group.FlagUsagesWrapped(100)
	}
	defaultUsage := cmd.UsageFunc()
	cmd.SetUsageFunc(func(c *cobra.Command) error {
		if c != cmd {
			return defaultUsage(c)
		}
		_, err := fmt.Fprint(c.OutOrStderr(), usage)
		return err
	})
	cmd.SetFlagErrorFunc(explainFlagError)

	complete := func(flag string, values ...string) error {
		return cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
	}
	return cmd, errors.Join(
		complete("strategy", "channel", "mutex", "serial"),
		complete("scope", "host", "domain", "prefix", "any"),
		complete("markdown-content", "main", "clean", "article"),
		complete("markdown-skip", "noindex", "noncanonical"),
		complete("per-host", "auto"),
		complete("render", "auto"),
		cmd.MarkFlagDirname("out"), cmd.MarkFlagDirname("mirror"), cmd.MarkFlagDirname("markdown"), cmd.MarkFlagDirname("download"),
	)
}

func explainFlagError(_ *cobra.Command, err error) error {
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if !ok {
		return fmt.Errorf("%w (see crawl --help)", err)
	}
	want := "a whole number"
	switch invalid.GetFlag().Value.Type() {
	case "duration":
		want = "a duration such as 500ms, 30s or 24h"
	case "size":
		want = "a size such as 4096, 512k, 10MB or 2GiB"
		if errors.Is(err, errSizeTooHigh) {
			want = "a size below 8 EiB"
		}
	case "float64":
		want = "a number such as 10 or 0.5"
	case "bool":
		want = "true or false"
		if errors.Is(err, errRenderMode) {
			want = "auto, true or false"
		}
	}
	return fmt.Errorf("--%s: %q is not %s", invalid.GetFlag().Name, invalid.GetValue(), want)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
