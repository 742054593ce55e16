"""Every kind of thing that a server can hold has a decision here, so that a new kind fails a test.

A server shows its kinds in three places: the statements that it counts, information_schema, and the database mysql.
docs/dumping.md tells users the same decisions.
"""

import pytest

from harness.runner import ROOT
from harness.servers import ALL_FLAVORS

# Each kind, in the words of docs/dumping.md, and the names under which servers show it.
CARRIED = {
    "database": "db schemata schemata_extensions",
    "table": """table index tables tables_extensions columns columns_extensions partitions statistics periods
        check_constraints table_constraints table_constraints_extensions referential_constraints key_column_usage
        key_period_usage geometry_columns st_geometry_columns""",
    "view": "view views view_routine_usage view_table_usage",
    "JSON duality view": """json_duality_views json_duality_view_columns json_duality_view_links
        json_duality_view_tables""",
    "routine": "function func procedure proc routines parameters mysql.proc",
    "package": "package package_body",
    "libraries": "library libraries routine_libraries",
    "trigger": "trigger triggers",
    "event": "event events mysql.event",
    "sequence": "sequence sequences",
    "histogram": "column_statistics mysql.column_stats mysql.index_stats mysql.table_stats",
    "spatial reference system": "spatial_reference_system st_spatial_reference_systems",
    "account": """user role users user_attributes user_privileges schema_privileges table_privileges column_privileges
        applicable_roles enabled_roles administrable_role_authorizations role_column_grants role_routine_grants
        role_table_grants mysql.user mysql.db mysql.global_priv mysql.global_grants mysql.tables_priv mysql.columns_priv
        mysql.procs_priv mysql.proxies_priv mysql.roles_mapping mysql.role_edges mysql.default_roles""",
}
CONFIGURATION = {
    "general tablespace": "tablespaces tablespaces_extensions files",
    "foreign server": "server mysql.servers",
    "loadable function": "udf mysql.func",
    "plugin": "plugin plugins all_plugins engines mysql.plugin",
    "component": "component mysql.component",
    "resource group": "resource_group resource_groups",
    "time zone": """mysql.time_zone mysql.time_zone_name mysql.time_zone_transition mysql.time_zone_transition_type
        mysql.time_zone_leap_second""",
    "key cache": "key_caches",
    "optimizer's costs": "optimizer_costs mysql.engine_cost mysql.server_cost",
    "password history": "mysql.password_history",
    "replication": """slave_status mysql.gtid_executed mysql.gtid_slave_pos mysql.ndb_binlog_index
        mysql.slave_master_info mysql.slave_relay_log_info mysql.slave_worker_info
        mysql.replication_asynchronous_connection_failover mysql.replication_asynchronous_connection_failover_managed
        mysql.replication_group_configuration_version mysql.replication_group_member_actions""",
}
NOT_CARRIED = {
    "masking policy": "masking_policy",
    "transaction id": "mysql.transaction_registry",
}
# What is built into the server, or tells of its work at this moment.
NO_OBJECTS = """temporary_table character_sets collations collation_character_set_applicability keywords sql_functions
    spatial_ref_sys st_units_of_measure global_status global_variables session_status session_variables
    system_variables user_variables processlist profiling optimizer_trace client_statistics index_statistics
    table_statistics user_statistics mysql.general_log mysql.slow_log mysql.innodb_index_stats
    mysql.innodb_table_stats"""
NO_OBJECTS_PREFIXES = ("innodb_", "thread_pool_", "mysql.help_")

DECISIONS = CARRIED | CONFIGURATION | NOT_CARRIED


def kinds_of(server):
    names = set()
    for counter, _ in server.sql("SHOW GLOBAL STATUS LIKE 'Com%'"):
        for prefix in ("Com_create_", "Com_show_create_", "Com_install_"):
            if counter.startswith(prefix):
                names.add(counter.removeprefix(prefix))
    query = "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = %s"
    names |= {name.lower() for (name,) in server.sql(query, "information_schema")}
    return names | {f"mysql.{name}" for (name,) in server.sql(query, "mysql")}


@pytest.mark.parametrize(
    "flavor",
    [
        name if name in ("mariadb", "mysql-8.4") else pytest.param(name, marks=pytest.mark.versions)
        for name in ALL_FLAVORS
    ],
)
def test_each_kind_has_a_decision(source):
    kinds = kinds_of(source)
    decided = set(" ".join([*DECISIONS.values(), NO_OBJECTS]).split())
    assert {"trigger", "triggers", "mysql.servers"} <= kinds
    assert {name for name in kinds - decided if not name.startswith(NO_OBJECTS_PREFIXES)} == set()


def test_the_manual_names_each_kind():
    page = " ".join((ROOT / "docs/dumping.md").read_text().lower().split())
    assert [kind for kind in DECISIONS if kind.lower() not in page] == []
