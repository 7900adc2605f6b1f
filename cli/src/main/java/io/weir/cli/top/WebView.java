package io.weir.cli.top;

import io.weir.cli.common.Messages;
import io.weir.cli.fleet.Watch;
import io.weir.cli.fleet.WatchOptions;
import io.weir.findings.Thresholds;
import io.weir.page.PageRoutes;
import io.weir.spi.SettingException;
import io.weir.wire.SecretFile;
import io.weir.wire.history.History;
import io.weir.wire.http.Guard;
import io.weir.wire.http.Listener;
import io.weir.wire.http.Pages;
import io.weir.wire.http.Response;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;

/** Serves the page on loopback, for {@code top --web}. */
record WebView(int port, PrintWriter err) {
  WebView {
    if (port < 0 || port > 65_535) {
      throw new SettingException("Invalid --port " + port + "; give one from 0 to 65535.");
    }
  }

  /** Serves until the process ends. */
  void serve(WatchOptions options, Duration interval, Thresholds thresholds)
      throws IOException, InterruptedException {
    // Any user of this machine can reach loopback, and the page shows what only this one may read.
    // So it always has a token: that of its sources, or else one from a SecureRandom.
    Path file = options.tokenFile;
    String own = UUID.randomUUID().toString();
    var guard =
        new Guard(
            null, file == null ? () -> own : Guard.tokenIn(new SecretFile("--token-file", file)));
    List<Path> histories = options.takeFolders();
    History.read(histories, Instant.now()); // A mistyped folder is better told here.
    boolean isLive =
        histories.isEmpty() || !options.addresses.isEmpty() || options.prometheus != null;
    try (Watch watch = Watch.start(isLive ? options.endpoints() : List.of(), interval);
        Listener listener = listen(guard, new WatchedFleet(watch, thresholds, histories))) {
      listener.start();
      Messages.print(
          err,
          "The page is at http://127.0.0.1:%s%s%s until you press Ctrl-C."
              .formatted(listener.port(), PageRoutes.PATH, file == null ? "#token=" + own : ""));
      new CountDownLatch(1).await();
    }
  }

  private Listener listen(Guard guard, WatchedFleet fleet) throws IOException {
    var page = new PageRoutes(guard, new Pages(guard), fleet);
    try {
      return new Listener(
          "weir-page",
          new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), port),
          Listener.PATIENCE,
          guard,
          it -> PageRoutes.takes(it) ? page.answer(it) : Response.redirect(PageRoutes.PATH));
    } catch (BindException e) {
      throw new IOException(
          "Cannot listen on port %s (%s). Give another --port, or none."
              .formatted(port, e.getMessage()),
          e);
    }
  }
}
