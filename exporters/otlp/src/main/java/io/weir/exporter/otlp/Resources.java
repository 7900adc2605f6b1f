package io.weir.exporter.otlp;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.opentelemetry.sdk.resources.Resource;
import io.opentelemetry.sdk.resources.ResourceBuilder;
import io.weir.spi.Labels;
import io.weir.spi.SettingException;
import java.util.Map;
import java.util.UUID;

/** Describes the sending process. Labels stay on the points, where every backend keeps them. */
final class Resources {
  private static final String SERVICE_NAME = "service.name";

  private Resources() {}

  static Resource from(Variables variables, Labels labels) {
    ResourceBuilder resource =
        Resource.getDefault().toBuilder()
            .put(SERVICE_NAME, "weir")
            .put("service.instance.id", instanceId(labels));
    labels.get(Labels.HOSTNAME).ifPresent(host -> resource.put("host.name", host));
    try {
      variables
          .find(Option.ATTRIBUTES)
          .ifPresent(given -> attributes(given).forEach(resource::put));
    } catch (SettingException e) {
      variables.warn(e.getMessage() + " It is ignored.");
    }
    String service = variables.get(Option.SERVICE_NAME);
    return (service.isEmpty() ? resource : resource.put(SERVICE_NAME, service)).build();
  }

  /** Tells processes apart. It is not random, or a replaced plugin would start new series. */
  private static String instanceId(Labels labels) {
    ProcessHandle self = ProcessHandle.current();
    String process = labels.get(Labels.HOSTNAME) + " " + self.pid() + self.info().startInstant();
    return UUID.nameUUIDFromBytes(process.getBytes(UTF_8)).toString();
  }

  private static Map<String, String> attributes(Variables.Value given) {
    Map<String, String> attributes = given.pairs();
    // The SDK would throw for the whole resource.
    if (!attributes.keySet().stream().allMatch(name -> name.matches("[ -~]{1,255}"))) {
      throw given.invalid("a name is not printable ASCII of at most 255 characters");
    }
    attributes.values().removeIf(String::isEmpty);
    return attributes;
  }
}
