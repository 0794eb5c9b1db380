package main

import "os"

func Example() {
	os.Args = os.Args[:1]
	main()
	// Output:
	// https://blog.test/
	//   line 1: https://blog.test/about#team: the page has no such anchor
	//   line 1: https://blog.test/gone: status 404 Not Found
	//
	// https://blog.test/about
	//   line 1: https://blog.test/old: it redirects to https://blog.test/gone: status 404 Not Found
	//
	// https://blog.test/post
	//   line 1: https://blog.test/gone: status 404 Not Found
	//   line 1: https://blog.test/old: it redirects to https://blog.test/gone: status 404 Not Found
	//   line 1: https://friend.test/lost: status 404 Not Found
}
