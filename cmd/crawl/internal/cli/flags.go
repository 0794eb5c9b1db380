package cli

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/crawler/crawler"
)

// standardOutput stands for that stream where a flag takes a path.
const standardOutput = "-"

// settings holds the values of the flags.
type settings struct {
	given func(flag string) bool

	seedsFile, scope     string
	depth, maxPages      int
	include, exclude     []string
	sitemaps, assets     bool
	ignoreParams         []string
	maxVariants          int
	ignoreTraps          bool
	ignoreNoFollow       bool
	matches, selects     []string
	json, quiet, verbose bool
	records              recordSettings
	noScripts            bool
	out, mirror, warc    string
	markdown             string
	markdownShape        markdownSettings
	download             string
	keep                 []string
	kept                 keepList
	maxAge               time.Duration
	recrawl              recrawlSettings

	check, external, github bool
	accept                  []string
	junit, baseURL          string
	cleanURLs               bool

	strategy             string
	concurrency, retries int
	perHost              string
	delay, timeout       time.Duration
	rate                 float64
	maxOutage            time.Duration
	maxBytes             size
	userAgent            string
	headers              []string
	ignoreRobots         bool

	cookies, caCert, proxy string
	insecure, publicOnly   bool
	allowPrivate           []string

	state, name string
	restart     bool

	render renderSettings
}

// flagGroups defines the flags, grouped as --help shows them.
func (s *settings) flagGroups() (groups []*pflag.FlagSet) {
	group := func(title string) *pflag.FlagSet {
		f := pflag.NewFlagSet(title, pflag.ContinueOnError)
		f.SortFlags = false
		groups = append(groups, f)
		return f
	}

	f := group("What to crawl")
	f.IntVar(&s.depth, "depth", 0, "follow at most `N` links from a seed; -1 is no limit (default 1 for a URL, -1 for a PATH or --check)")
	f.IntVar(&s.maxPages, "max-pages", 0, "stop after `N` URLs (default no limit)")
	f.StringVar(&s.scope, "scope", "host", "stay within `SCOPE`: host, domain, prefix (the seed's folder) or any")
	f.StringArrayVar(&s.include, "include", nil, "follow only links whose URL matches `REGEXP`; repeatable")
	f.StringArrayVar(&s.exclude, "exclude", nil, "leave out links and assets whose URL matches `REGEXP`; repeatable")
	f.StringVar(&s.seedsFile, "seeds", "", "read more URLs from `FILE`, one a line; - is standard input")
	f.BoolVar(&s.sitemaps, "sitemaps", false, "also crawl what the sites' sitemaps list")
	f.BoolVar(&s.assets, "assets", false, "also fetch images, scripts, style sheets and media")

	f = group("Checking links")
	f.BoolVar(&s.check, "check", false, "report each broken link, asset and #fragment, with its pages and lines")
	f.BoolVar(&s.external, "external", false, "with --check, also ask for URLs outside the site, and go no further")
	f.StringArrayVar(&s.accept, "accept", nil, "with --check, take each `STATUS` as fine, as in 403,500-599; repeatable")
	f.StringVar(&s.junit, "junit", "", "with --check, also write the report as JUnit XML in `FILE`")
	f.BoolVar(&s.github, "github", false, "with --check, print the report as GitHub Actions annotations")

	f = group("How a folder is published")
	f.StringVar(&s.baseURL, "base-url", "", "read links to `URL` from the folder, and report that address")
	f.BoolVar(&s.cleanURLs, "clean-urls", false, "find about.html for /about")

	f = group("URLs that never end")
	f.StringArrayVar(&s.ignoreParams, "ignore-param", nil, "drop the parameter `NAME` from every URL; * is a wildcard; repeatable")
	f.IntVar(&s.maxVariants, "max-variants", 0, "read at most `N` URLs that differ only in their query (default no limit)")
	f.BoolVar(&s.ignoreTraps, "ignore-traps", false, "also read URLs that look made up, such as /a/a/a/a/")

	f = group("What to report")
	f.StringArrayVar(&s.matches, "match", nil, "report each match of `REGEXP`; repeatable")
	f.StringArrayVar(&s.selects, "select", nil, "report the text of each `CSS` match, or an attribute with CSS@name; repeatable")
	f.BoolVar(&s.json, "json", false, "print one JSON object for each event")
	f.BoolVarP(&s.quiet, "quiet", "q", false, "print errors and warnings only")
	f.BoolVarP(&s.verbose, "verbose", "v", false, "log each request and retry on stderr")

	f = group("Records")
	s.records.define(f)

	f = group("What to save")
	f.StringVar(&s.out, "out", "", "save pages in `DIR`, and read those already saved")
	f.DurationVar(&s.maxAge, "max-age", 0, "with --out, revalidate pages older than `D`; 0 means all (default never)")
	s.recrawl.define(f)
	f.StringVar(&s.mirror, "mirror", "", "write a copy that opens from disk, assets included, in `DIR`")
	f.BoolVar(&s.noScripts, "no-scripts", false, "with --mirror, leave out scripts and event handlers")
	f.StringVar(&s.warc, "warc", "", "write a gzipped WARC archive at `PATH`")
	f.StringVar(&s.download, "download", "", "save what is not HTML in `DIR`, whatever its size, and resume after a cut")
	f.StringArrayVar(&s.keep, "keep", nil, "save only URLs that match `REGEXP`, and still follow the others; repeatable")

	f = group("Markdown")
	f.StringVar(&s.markdown, "markdown", "", "write each HTML page as Markdown in `DIR`; - is standard output")
	s.markdownShape.define(f)

	f = group("Requests")
	f.StringVar(&s.strategy, "strategy", crawler.Channel.String(), "the strategy's `NAME`: channel, mutex or serial")
	f.IntVar(&s.concurrency, "concurrency", 16, "work on at most `N` URLs at once")
	f.StringVar(&s.perHost, "per-host", "4", "make at most `N` requests to one host at once, or auto")
	f.DurationVar(&s.delay, "delay", 0, "wait `D`, such as 500ms, between requests to one host")
	f.Float64Var(&s.rate, "rate", 0, "start at most `N` requests a second at one host, such as 10 or 0.5 (default no limit)")
	f.DurationVar(&s.timeout, "timeout", 30*time.Second, "give up on a request after `D`")
	f.IntVar(&s.retries, "retries", 2, "repeat a failed request up to `N` times")
	f.DurationVar(&s.maxOutage, "max-outage", 0, "wait up to `D` for a host that stops answering (default 5m)")
	s.maxBytes = 64 << 20
	f.Var(&s.maxBytes, "max-bytes", "refuse a body of more than `SIZE`, such as 512k or 1G")
	f.StringVar(&s.userAgent, "user-agent", "", "send `TEXT` as the User-Agent")
	f.StringArrayVar(&s.headers, "header", nil, "send `'Name: value'` to the seeds' hosts only; repeatable")
	f.BoolVar(&s.ignoreRobots, "ignore-robots", false, "disregard robots.txt and nofollow")
	f.BoolVar(&s.ignoreNoFollow, "ignore-nofollow", false, "follow nofollow links, and still obey robots.txt")

	f = group("Logins and private networks")
	f.StringVar(&s.cookies, "cookies", "", "start with the cookies in `FILE`, a Netscape cookies.txt")
	f.StringVar(&s.caCert, "ca-cert", "", "trust only the certificate authorities in the PEM `FILE`")
	f.BoolVar(&s.insecure, "insecure", false, "do not check servers' certificates")
	f.StringVar(&s.proxy, "proxy", "", "send every request through the http, https or socks5 proxy at `URL`")
	f.StringArrayVar(&s.allowPrivate, "allow-private", nil, "let links reach `HOST` even if its address is private; repeatable")
	f.BoolVar(&s.publicOnly, "public-only", false, "refuse private and loopback addresses, even as seeds")

	f = group("Resuming and sharing")
	f.StringVar(&s.state, "state", "", "keep the state at `PATH` or a redis:// URL, so that a rerun resumes or joins it")
	f.StringVar(&s.name, "name", "", "with a Redis --state, the crawl's `NAME` (default made from its seeds)")
	f.BoolVar(&s.restart, "restart", false, "with --state, begin afresh")

	f = group("JavaScript")
	s.render.define(f)

	f = group("About")
	f.BoolP("help", "h", false, "print this help")
	f.Bool("version", false, "print the version")
	return groups
}
