package io.weir.engine.nio;

import io.weir.core.Configuration;
import io.weir.core.Telemetry;
import io.weir.spi.Descriptor;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** An agent, and a loopback connection whose near end is metered. */
final class Rig implements AutoCloseable {
  final Telemetry telemetry =
      Telemetry.builder("nio").configuration(Configuration.of(Map.of())).start();
  final MeteredSocketChannel near;
  final SocketChannel far;

  Rig() throws IOException {
    try (var listener = ServerSocketChannel.open()) {
      listener.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      near = MeteredSocketChannel.connect(listener.getLocalAddress(), telemetry);
      far = listener.accept();
    }
  }

  long sum(Descriptor metric) {
    return telemetry.snapshot().sum(metric);
  }

  long sum(Descriptor metric, String backend) {
    return telemetry.snapshot().sum(metric, Labels.of(Labels.BACKEND, backend));
  }

  List<ListedTransfer> open() {
    return telemetry.snapshot().transfers().stream()
        .filter(transfer -> transfer.state() == ListedTransfer.State.OPEN)
        .toList();
  }

  /** Returns the count of each status that has occurred. */
  Map<String, Long> errors() {
    return telemetry.snapshot().points(Metrics.ERRORS).stream()
        .filter(point -> point.value() > 0)
        .collect(Collectors.toMap(p -> p.labels().get(Labels.STATUS).orElseThrow(), Point::value));
  }

  @Override
  public void close() throws IOException {
    near.close();
    far.close();
    telemetry.close();
  }
}
