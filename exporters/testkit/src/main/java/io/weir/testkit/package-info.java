/**
 * Tests for exporters: the {@linkplain io.weir.testkit.ExporterContract contract} that each one
 * passes, and a {@linkplain io.weir.testkit.FakeContext context} and {@linkplain
 * io.weir.testkit.FakeAgent agent} for its own tests. {@link io.weir.testkit.SnapshotAssert} serves
 * the tests of anything that records.
 */
@NullMarked
package io.weir.testkit;

import org.jspecify.annotations.NullMarked;
