// Library crawls the site at its argument as a first program would: with no
// option, and with a loop over the pages.
package main

import (
	"context"
	"errors"
	"flag"
	"log"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/bench/peers/internal/ballast"
)

func main() {
	withBallast := flag.Bool("ballast", false, "keep the unused block that the other Go programs have")
	flag.Parse()
	release := func() {}
	if *withBallast {
		release = ballast.Hold()
	}
	c, err := crawler.New()
	if err != nil {
		log.Fatal(err)
	}
	for _, err := range c.Pages(context.Background(), flag.Arg(0)) {
		if _, isOnePage := errors.AsType[*crawler.Error](err); isOnePage {
			log.Print(err)
		} else if err != nil {
			log.Fatal(err)
		}
	}
	release()
}
