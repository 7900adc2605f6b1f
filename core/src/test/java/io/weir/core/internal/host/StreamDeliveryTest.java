package io.weir.core.internal.host;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.core.internal.stream.TransferStream;
import io.weir.spi.Direction;
import io.weir.spi.Exporter;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Snapshot;
import io.weir.spi.TransferScope;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class StreamDeliveryTest {
  private record Wanting(TransferScope wantsTransfers) implements Exporter {
    @Override
    public void export(Snapshot snapshot) {}
  }

  @Test
  void whatASuccessorOfAnotherScopeLeavesUnreadIsCounted() throws IOException {
    var stream = new TransferStream(new TransferStream.Limits(2, Long.MAX_VALUE, false));
    var delivery = new StreamDelivery(stream);
    delivery.prepare(new Wanting(TransferScope.ALL));
    stream.add(ListedTransfer.builder(Labels.EMPTY, "tcp", "far", Direction.TX).done(1, 1).build());

    delivery.prepare(new Wanting(TransferScope.ALL));
    assertThat(delivery.skipped()).isZero();

    delivery.prepare(new Wanting(TransferScope.NONE));
    assertThat(delivery.skipped()).isOne();
    assertThat(stream.isRead()).isFalse();
  }
}
