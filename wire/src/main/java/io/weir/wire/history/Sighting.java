package io.weir.wire.history;

import io.weir.spi.Finding;
import io.weir.spi.ListedTransfer;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * One finding, as one writer saw it.
 *
 * @param finding as it stood when it began
 * @param local whether the culprit is on the writer's host, and not a peer known only by name
 * @param host the writer's, or empty if the reader found that it could not see
 * @param lastSeen when it ended, or else when its writer last wrote
 * @param open whether it still stood then
 * @param snapshot the file that has, or had, the snapshot from when it began
 */
public record Sighting(
    Finding finding,
    Finding withoutIds,
    boolean local,
    String host,
    Instant writerStarted,
    Instant began,
    Instant lastSeen,
    boolean open,
    List<ListedTransfer> transfers,
    Optional<Path> snapshot) {

  /** Returns the reader's own finding that some time, or a whole folder, is unknown. */
  static Sighting blind(
      String culprit, String evidence, String advice, Instant from, Optional<Instant> to) {
    var finding = new Finding(Finding.Kind.BLIND, culprit, evidence, advice);
    return new Sighting(
        finding,
        finding,
        /* local= */ true,
        /* host= */ "",
        from,
        from,
        to.orElse(from),
        to.isEmpty(),
        List.of(),
        Optional.empty());
  }

  Sighting withoutTransferIds() {
    List<ListedTransfer> nameless = transfers.stream().map(ListedTransfer::withoutId).toList();
    return new Sighting(
        withoutIds,
        withoutIds,
        local,
        host,
        writerStarted,
        began,
        lastSeen,
        open,
        nameless,
        snapshot);
  }

  /** Returns whether a later writer on the same host took up what this one left open. */
  boolean isContinuedBy(Sighting later) {
    return !host.isEmpty() && later.host.equals(host) && later.writerStarted.isAfter(lastSeen);
  }
}
