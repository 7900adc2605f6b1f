package io.weir.core;

import io.weir.core.internal.stream.TransferStream;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Settings;

/**
 * Takes the ended transfers of a source that is not a {@link Telemetry} to the exporters of an
 * {@link ExporterHost}. Any thread may use it, and none waits for an exporter.
 *
 * <p>Before a flush or a close the host takes a snapshot of the source, by the end of which the
 * source should have added every transfer that had ended.
 */
public final class TransferFeed {
  final TransferStream stream;

  /** Makes one that holds no memory until an exporter reads it. */
  public TransferFeed(Settings settings) {
    stream = new TransferStream(Pipeline.streamLimits(settings));
  }

  /** Returns whether any exporter wants transfers. While none does, the source need not look. */
  public boolean isRead() {
    return stream.isRead();
  }

  /** Adds a transfer that has ended. Its id is removed if {@code transfer.ids} says so. */
  public void add(ListedTransfer ended) {
    stream.add(ended);
  }

  /** Counts transfers that the source itself has lost, which either had all failed or had not. */
  public void missed(long transfers, boolean failed) {
    stream.miss(transfers, failed);
  }
}
