/** A Spark plugin that records each executor's remote shuffle fetches. */
@NullMarked
package io.weir.engine.spark;

import org.jspecify.annotations.NullMarked;
