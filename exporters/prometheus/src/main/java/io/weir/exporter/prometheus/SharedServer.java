package io.weir.exporter.prometheus;

import io.weir.page.PageData;
import io.weir.page.PageRoutes;
import io.weir.page.PageSource;
import io.weir.spi.Exporter;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import io.weir.spi.TransferIds;
import io.weir.wire.history.History;
import io.weir.wire.history.HistoryFolder;
import io.weir.wire.http.Listener;
import io.weir.wire.http.Pages;
import java.io.IOException;
import java.net.BindException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** One bound port and the sources behind it. */
final class SharedServer implements PageSource {
  // Guarded by itself, as is every change to a server's members.
  private static final Map<InetSocketAddress, SharedServer> OPEN = new HashMap<>();

  private final List<Member> members = new CopyOnWriteArrayList<>();
  private final PrometheusEndpoint first;
  private final Listener listener;
  private final InetSocketAddress address;

  private SharedServer(PrometheusEndpoint first, int port) throws IOException {
    this.first = first;
    var pages = new Pages(first.guard);
    var routes = new Routes(pages, first.layout, this::snapshot, this::warn);
    var ui = new PageRoutes(first.guard, pages, this);
    this.listener =
        new Listener(
            "weir-prometheus",
            new InetSocketAddress(first.address(), port),
            Listener.PATIENCE,
            first.guard,
            it -> PageRoutes.takes(it) ? ui.answer(it) : routes.answer(it));
    this.address = new InetSocketAddress(first.address(), listener.port());
  }

  /** Adds a source to the server that this JVM has on one of the ports, or else to a new one. */
  static Exporter join(PrometheusEndpoint endpoint, SnapshotSource source, Consumer<String> warn)
      throws IOException {
    SharedServer server;
    Member member;
    synchronized (OPEN) {
      server = findOrBind(endpoint);
      member = server.new Member(endpoint, source, warn);
      server.members.add(member);
      if (OPEN.putIfAbsent(server.address, server) == null) {
        // Only now, or a waiting scraper could get an empty page.
        server.listener.start();
      }
    }
    if (!server.first.layout.equals(endpoint.layout)) {
      warn.accept(
          "Port %s is shared with an agent whose %s and %s differ, and apply. Give both the same."
              .formatted(server.address.getPort(), PageLayout.NATIVE, PageLayout.DISTINCT_NAMES));
    }
    return member;
  }

  private static SharedServer findOrBind(PrometheusEndpoint endpoint) throws IOException {
    List<Integer> ports = endpoint.ports();
    for (int port : ports) {
      SharedServer open = OPEN.get(new InetSocketAddress(endpoint.address(), port));
      // Were the security to differ, one agent could be served on another's open endpoint.
      if (open != null && open.first.guard.equals(endpoint.guard)) {
        return open;
      }
    }
    String cause = "";
    for (int port : ports) {
      try {
        return new SharedServer(endpoint, port);
      } catch (BindException e) {
        boolean ours = OPEN.keySet().stream().anyMatch(open -> open.getPort() == port);
        cause = ours ? "this JVM serves it with another address, TLS or token" : e.getMessage();
      }
    }
    String range = ports.get(0) + (ports.size() > 1 ? "-" + ports.get(ports.size() - 1) : "");
    throw new BindException(
        "Cannot listen on %s:%s (%s). Set prometheus.port to a free port, a range or 0."
            .formatted(literal(endpoint.address()), range, cause));
  }

  private static String literal(InetAddress host) {
    return host instanceof Inet6Address ? "[" + host.getHostAddress() + "]" : host.getHostAddress();
  }

  /** A source that is served twice counts once. */
  private Snapshot snapshot(boolean trusted) {
    Map<SnapshotSource, Snapshot> bySource = new LinkedHashMap<>();
    members.forEach(it -> bySource.computeIfAbsent(it.source, unused -> it.snapshot(trusted)));
    List<Snapshot> parts = List.copyOf(bySource.values());
    return parts.size() == 1 ? parts.get(0) : Snapshot.union(parts, this::warn);
  }

  @Override
  public PageData now(boolean trusted, boolean isFirst) {
    return PageData.of(snapshot(trusted));
  }

  /** A user's runs share one folder, and the others may have guards of their own. */
  @Override
  public History past() throws IOException {
    List<Path> logs = new ArrayList<>();
    for (Member member : members) {
      logs.addAll(HistoryFolder.logsOf(member.source.snapshot(), member.endpoint.settings));
    }
    if (logs.isEmpty()) {
      throw new IOException(
          "No history is kept here. Add history to the setting exporter, or give its folder to"
              + " weir top --web.");
    }
    return History.ofRun(logs);
  }

  @Override
  public boolean showsIds(boolean trusted) {
    return members.stream().allMatch(it -> it.showsIds(trusted));
  }

  /** Warns through the oldest member, so that a problem is logged once and shows in a status. */
  private void warn(String message) {
    members.stream().findFirst().ifPresent(oldest -> oldest.warn.accept(message));
  }

  /** One source's part in a server. */
  private final class Member implements Exporter {
    private final PrometheusEndpoint endpoint;
    private final SnapshotSource source;
    private final Consumer<String> warn;

    Member(PrometheusEndpoint endpoint, SnapshotSource source, Consumer<String> warn) {
      this.endpoint = endpoint;
      this.source = source;
      this.warn = warn;
    }

    boolean showsIds(boolean trusted) {
      return endpoint.ids == TransferIds.ALL || (trusted && endpoint.ids == TransferIds.TRUSTED);
    }

    Snapshot snapshot(boolean trusted) {
      return showsIds(trusted) ? source.snapshot() : source.snapshot().withoutTransferIds();
    }

    @Override
    public void export(Snapshot snapshot) {
      // Nothing to push: each scrape takes its own snapshot.
    }

    @Override
    public Duration interval(Duration configured) {
      return ON_DEMAND;
    }

    @Override
    public Optional<URI> endpoint() {
      String scheme = first.guard.tls() == null ? "http://" : "https://";
      String host = literal(address.getAddress());
      return Optional.of(URI.create(scheme + host + ":" + address.getPort() + Routes.METRICS));
    }

    @Override
    public void close() throws IOException {
      synchronized (OPEN) {
        if (members.equals(List.of(this))) {
          OPEN.remove(address);
          listener.close();
        }
        members.remove(this);
      }
    }
  }
}
