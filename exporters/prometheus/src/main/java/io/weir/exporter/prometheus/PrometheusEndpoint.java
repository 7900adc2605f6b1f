package io.weir.exporter.prometheus;

import io.weir.spi.Exporter;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Settings;
import io.weir.spi.SnapshotSource;
import io.weir.spi.TransferIds;
import io.weir.wire.http.Guard;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.List;
import java.util.Optional;

/**
 * Where and how the {@code prometheus.*} settings say to serve. Immutable; nothing is bound until
 * {@link #serve}.
 *
 * <pre>{@code
 * try (Exporter serving = PrometheusEndpoint.of(settings).serve(source)) {
 *   URI url = serving.endpoint().orElseThrow();
 * }
 * }</pre>
 */
public final class PrometheusEndpoint {
  private static final Setting<List<Integer>> PORT =
      Setting.ports(
          "prometheus.port",
          9090,
          "The port of /metrics, 0 for any free one, or a range such as 9090-9097 for the first free one.");
  private static final Setting<Boolean> LOCAL =
      Setting.bool("prometheus.local", false, "Listen on 127.0.0.1 only.");
  private static final Setting<Optional<InetAddress>> ADDRESS =
      Setting.of(
          "prometheus.address",
          "an IP address or name of this machine, without a port",
          "",
          "Listen only on this address, such as 10.0.0.5 or ::1, instead of on every interface.",
          text -> text.isEmpty() ? Optional.empty() : Optional.of(localAddress(text)));

  private final InetAddress address;
  private final List<Integer> ports;
  final Guard guard;
  final PageLayout layout;
  final TransferIds ids;
  final Settings settings;

  private PrometheusEndpoint(Settings settings) {
    this.address = address(settings);
    this.ports = settings.get(PORT);
    this.guard = Security.of(settings);
    this.layout = PageLayout.of(settings);
    this.ids = settings.get(TransferIds.SETTING);
    this.settings = settings;
  }

  /** Returns the settings that {@link #of} reads, for a provider to declare. */
  public static List<Setting<?>> settings() {
    return List.of(
        PORT,
        LOCAL,
        ADDRESS,
        Security.CERT,
        Security.KEY,
        Security.TOKEN,
        PageLayout.NATIVE,
        PageLayout.DISTINCT_NAMES);
  }

  /**
   * Reads and checks the settings and the files that they name.
   *
   * @throws SettingException for a bad address, certificate, key or token, strict or not: going on
   *     without one would open the endpoint wider than was asked
   */
  public static PrometheusEndpoint of(Settings settings) {
    return new PrometheusEndpoint(settings);
  }

  /** Returns the address to listen on; 0.0.0.0 stands for all. */
  public InetAddress address() {
    return address;
  }

  /** Returns the ports to try in turn; 0 stands for any free one. */
  public List<Integer> ports() {
    return ports;
  }

  /**
   * Serves a source until the result is closed; its {@link Exporter#endpoint()} is the URL. Sources
   * that name the same address, port and security share a server, which stops with the last one.
   *
   * @throws BindException if none of the ports can be had
   */
  public Exporter serve(SnapshotSource source) throws IOException {
    var problems = new Problems(PrometheusEndpoint.class.getPackageName());
    return SharedServer.join(this, source, problems::warn);
  }

  private static InetAddress address(Settings settings) {
    boolean local = settings.require(LOCAL);
    InetAddress address =
        settings.require(ADDRESS).orElseGet(() -> localAddress(local ? "127.0.0.1" : "0.0.0.0"));
    Optional<String> localOrigin = settings.origin(LOCAL);
    if (local && localOrigin.isPresent() && !address.isLoopbackAddress()) {
      throw new SettingException(
          "%s in %s keeps the endpoint on loopback, but %s is %s. Remove one of the two."
              .formatted(LOCAL, localOrigin.get(), ADDRESS, address.getHostAddress()));
    }
    return address;
  }

  private static InetAddress localAddress(String text) {
    try {
      InetAddress address = InetAddress.getByName(text);
      if (address.isAnyLocalAddress()
          || address.isLoopbackAddress()
          || NetworkInterface.getByInetAddress(address) != null) {
        return address;
      }
      throw new IllegalArgumentException("no interface has that address");
    } catch (IOException e) {
      throw new IllegalArgumentException("it does not resolve", e);
    }
  }
}
