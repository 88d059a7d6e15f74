"""What a cloud's administrator does, through Keystone's own managers."""
import uuid

from keystone.common.provider_api import ProviderAPIs as keystone
from oslo_utils import timeutils


def _new(create, **fields):
    fields["id"] = uuid.uuid4().hex
    return create(fields["id"], fields)["id"]


def _role(name):
    return keystone.role_api.get_unique_role_by_name(name)["id"]


def add_catalogue(regions, services):
    for region in regions:
        keystone.catalog_api.create_region({"id": region})
    for service in services:
        service_id = _new(keystone.catalog_api.create_service, type=service["type"], name=service["name"], enabled=True)
        for endpoint in service["endpoints"]:
            _new(keystone.catalog_api.create_endpoint, service_id=service_id, enabled=True, **endpoint)


def add_project(name, domain):
    domain_id = _new(keystone.resource_api.create_domain, name=domain, enabled=True)
    fields = dict(name=name, domain_id=domain_id, parent_id=domain_id, is_domain=False, enabled=True)
    return {"id": _new(keystone.resource_api.create_project, **fields), "domainId": domain_id}


def add_user(name, password, domain_id, project_id, role):
    user = keystone.identity_api.create_user(dict(name=name, password=password, domain_id=domain_id, enabled=True))
    if role:
        keystone.assignment_api.add_role_to_user_and_project(user["id"], project_id, _role(role))
    return user["id"]


def set_password(user_id, password):
    # Enabling a user lifts a lockout.
    enabled = keystone.identity_api.get_user(user_id)["enabled"]
    keystone.identity_api.update_user(user_id, {"password": password, "enabled": enabled})


def disable_user(user_id):
    keystone.identity_api.update_user(user_id, {"enabled": False})


def add_application_credential(name, secret, user_id, project_id, role, expires_at):
    """The API refuses a date in the past; the manager takes it."""
    fields = dict(id=uuid.uuid4().hex, name=name, secret=secret, user_id=user_id, project_id=project_id)
    fields.update(roles=[{"id": _role(role)}], unrestricted=False)
    fields.update(expires_at=expires_at and timeutils.normalize_time(timeutils.parse_isotime(expires_at)))
    return keystone.application_credential_api.create_application_credential(fields)["id"]
