package io.weir.cli.web;

import io.weir.cli.common.Messages;
import io.weir.cli.fleet.Watch;
import io.weir.cli.fleet.WatchOptions;
import io.weir.findings.Thresholds;
import io.weir.page.PageRoutes;
import io.weir.spi.SettingException;
import io.weir.wire.SecretFile;
import io.weir.wire.history.History;
import io.weir.wire.history.HistoryFolder;
import io.weir.wire.http.Guard;
import io.weir.wire.http.Listener;
import io.weir.wire.http.Pages;
import io.weir.wire.http.Response;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.Spec;

/** The arguments that have {@code top} serve the page, and the serving. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class WebOptions {
  private static final int LAST_PORT = 65_535;

  @Spec(Spec.Target.MIXEE)
  CommandSpec spec;

  @Option(
      names = "--web",
      description =
          "Serve a page for a browser, on loopback. A URL may then be the folder of a history.")
  boolean web;

  @Option(names = "--port", paramLabel = "PORT", description = "Its port. Default: any free one.")
  int port;

  /** Returns whether the page is asked for, or throws if the arguments do not agree on that. */
  public boolean isWanted() {
    if (web && parsed().hasMatchedOption("--once")) {
      throw new SettingException("Give either --web or --once.");
    }
    if (!web && parsed().hasMatchedOption("--port")) {
      throw new SettingException(
          "--port is the port of --web. To read the endpoint on a port, give only its number.");
    }
    if (port < 0 || port > LAST_PORT) {
      throw new SettingException("Invalid --port " + port + "; give one from 0 to 65535.");
    }
    return web;
  }

  /** Serves until the process ends. */
  public void serve(WatchOptions options, Duration interval, Thresholds thresholds)
      throws IOException, InterruptedException {
    // Any user of this machine can reach loopback, and the page shows what only this one may read.
    // So it always has a token: that of its sources, or else one from a SecureRandom.
    Path file = parsed().matchedOptionValue("--token-file", null);
    String own = UUID.randomUUID().toString();
    var guard =
        new Guard(
            null, file == null ? () -> own : Guard.tokenIn(new SecretFile("--token-file", file)));
    List<String> urls = new ArrayList<>(parsed().matchedPositionalValue(0, List.of()));
    List<Path> histories =
        urls.stream()
            .filter(History::isFolder)
            .flatMap(word -> HistoryFolder.SETTING.parse(word, "the arguments").stream())
            .toList();
    History.read(histories, Instant.now()); // A mistyped folder is better told here.
    urls.removeIf(History::isFolder);
    spec.positionalParameters().get(0).setValue(urls);
    boolean isLive =
        histories.isEmpty() || !urls.isEmpty() || parsed().hasMatchedOption("--prometheus");
    try (Watch watch = Watch.start(isLive ? options.endpoints() : List.of(), interval);
        Listener listener = listen(guard, new WatchedFleet(watch, thresholds, histories))) {
      listener.start();
      Messages.print(
          spec.commandLine().getErr(),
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

  private ParseResult parsed() {
    return spec.commandLine().getParseResult();
  }
}
