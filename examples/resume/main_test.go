package main

import (
	"context"
	"fmt"
)

func Example() {
	fmt.Println("error:", demo(context.Background()))
	// Output:
	// run 1
	// read https://example.com/
	// read https://example.com/1
	// run 2
	// read https://example.com/2
	// read https://example.com/3
	// run 3
	// read https://example.com/4
	// error: <nil>
}
