/** Fetches pages of metrics, and puts their samples together into snapshots. */
@NullMarked
package io.weir.cli.scrape;

import org.jspecify.annotations.NullMarked;
