package io.weir.exporter.webhook;

import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import java.net.URI;
import java.util.List;
import java.util.Optional;

/** Provides the {@code webhook} exporter. */
public final class WebhookProvider implements ExporterProvider {
  private static final Setting<Optional<URI>> URL =
      Setting.of(
              "webhook.url",
              "an http:// or https:// URL with a host, and with no spaces, user or password",
              "",
              "The URL to which findings are posted. No message shows it.",
              WebhookProvider::parseUrl)
          .secret();

  /** For {@link java.util.ServiceLoader}. */
  public WebhookProvider() {}

  @Override
  public String name() {
    return "webhook";
  }

  @Override
  public String description() {
    return "Posts each finding as it begins and ends, as JSON that Slack can show.";
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public List<Setting<?>> settings() {
    return List.of(URL);
  }

  @Override
  public Exporter create(ExporterContext context) {
    URI url =
        context
            .settings()
            .require(URL)
            .orElseThrow(
                () -> new SettingException("Set webhook.url, or WEIR_WEBHOOK_URL, to a URL."));
    return new WebhookExporter(context, new Webhook(url), System::nanoTime);
  }

  private static Optional<URI> parseUrl(String text) {
    if (text.isEmpty()) {
      return Optional.empty();
    }
    URI url = URI.create(text);
    // A URI takes a host with an underscore, or a port that is no number, as a bare authority.
    if (!text.matches("(?i)https?://(\\[[^]]+]|[^/?#@:]+)(:\\d{1,5})?([/?#].*)?")
        || url.getPort() > 65_535) {
      throw new IllegalArgumentException();
    }
    return Optional.of(url);
  }
}
