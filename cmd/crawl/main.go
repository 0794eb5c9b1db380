// Crawl crawls web sites and local folders. Run "crawl --help" for its flags.
package main

import (
	"os"

	"github.com/crawler/crawler/cmd/crawl/internal/cli"
)

func main() { os.Exit(cli.Main()) }
