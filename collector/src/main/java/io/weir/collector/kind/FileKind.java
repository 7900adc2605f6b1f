package io.weir.collector.kind;

import io.weir.nixl.FileState;
import io.weir.nixl.Listing;
import io.weir.spi.Snapshot;
import java.util.List;
import java.util.function.Consumer;

/** One kind of telemetry file, as a collector follows it. That collector's monitor guards it. */
public interface FileKind {
  /** Takes what the folders hold: before each snapshot, and soon after any change. */
  void update(List<Listing> listings);

  /** Does what is due, ten times a second. */
  default void tick() {}

  /** Adds the series of its agents, and gives {@code files} the state of each file. */
  void appendTo(Snapshot.Builder snapshot, Consumer<FileState> files);

  /** Returns whether there is no sign of an agent. */
  boolean isEmpty();

  /** Releases its files, and keeps what one last snapshot needs. */
  default void close() {}
}
